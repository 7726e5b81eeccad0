import type { Page } from 'puppeteer-core';
import { SECOND } from '../shared/duration.ts';
import { ForemanError, messageOf } from '../shared/errors.ts';
import { QUOTA_PAGE_MATCH, SELECTORS, WORDS } from './anchors.ts';
import { parseAccountMenu, parseQuotaPage } from './figures.ts';
import { inside, press, readPopups, see, withMenus } from './screen.ts';
import type { AppId } from './target.ts';
import { until } from './until.ts';

const ROUNDS = 2;
const PAGE_LOAD_MS = 4 * SECOND;

export type Account = ReturnType<typeof parseAccountMenu>;
type QuotaPage = ReturnType<typeof parseQuotaPage>;
export type Quota =
  | (QuotaPage & { degraded?: undefined })
  | (Account & { degraded: true; windowsError: string });

async function openAccountMenu(page: Page): Promise<Account> {
  const chips = inside(SELECTORS.sidebarBottom);
  if ((await see(page, chips)).some(({ text }) => WORDS.plan.test(text))) {
    await press(page, 'the plan in its sidebar', chips, WORDS.plan);
  } else {
    await press(page, 'the plan in its sidebar, or an avatar', SELECTORS.avatar);
  }
  const menu = await readPopups(page, (text) => WORDS.signOut.test(text) && text);
  if (menu === undefined)
    throw new ForemanError('unavailable', "Doubao's account menu did not open. Are you signed in?");
  return parseAccountMenu(menu);
}

export const readAccount = (page: Page): Promise<Account> => withMenus(page, () => openAccountMenu(page));

/** The quota page is a debug target of its own, whichever way the app embeds it. */
async function quotaPageText(page: Page): Promise<string> {
  const connection = (await page.createCDPSession()).connection();
  const { targetInfos = [] } = (await connection?.send('Target.getTargets')) ?? {};
  const info = targetInfos.find(({ url }) => url.includes(QUOTA_PAGE_MATCH));
  if (!connection || !info) return '';
  const session = await connection.createSession(info);
  const { result } = await session.send('Runtime.evaluate', { expression: 'document.body?.innerText' });
  return typeof result.value === 'string' ? result.value : '';
}

const figuresIn = (quota: QuotaPage): number =>
  quota.windows.filter(({ usedPercent }) => usedPercent !== null).length;

async function openQuotaPage(page: Page): Promise<QuotaPage> {
  await press(page, 'Settings in its account menu', inside(SELECTORS.popup), WORDS.settings);
  await press(page, 'the quota entry in its settings', inside(SELECTORS.popup), WORDS.quotaEntry);
  let quota = parseQuotaPage('');
  await until(
    async () => {
      quota = parseQuotaPage(await quotaPageText(page));
      return figuresIn(quota) === WORDS.windows.length;
    },
    { timeoutMs: PAGE_LOAD_MS, everyMs: 250 },
  );
  return quota;
}

/** Both windows from the quota page or, failing that, the one figure in the account menu. */
export async function readQuota(page: Page, app: AppId, trace: (step: string) => void): Promise<Quota> {
  let account = parseAccountMenu('');
  let best = parseQuotaPage('');
  let windowsError = app === 'work' ? 'Doubao Work has no quota page.' : 'The quota page showed no figures.';
  if (app === 'work') account = await readAccount(page);
  for (let round = 1; app !== 'work' && round <= ROUNDS && figuresIn(best) < WORDS.windows.length; round++) {
    await withMenus(page, async () => {
      account = await openAccountMenu(page);
      trace(`round ${round}, account menu: ${JSON.stringify(account)}`);
      try {
        const quota = await openQuotaPage(page);
        trace(`round ${round}, quota page: ${JSON.stringify(quota)}`);
        if (figuresIn(quota) > figuresIn(best)) best = quota;
      } catch (error) {
        windowsError = messageOf(error);
      }
    });
  }
  if (figuresIn(best) > 0) return best;
  if (account.usedPercent !== null) return { ...account, degraded: true, windowsError };
  throw new ForemanError(
    'unavailable',
    `The quota is unread: the account menu has no figure. ${windowsError}`,
  );
}
