// Real Chromium with a debug port that the system chose, showing the stand-in page and the decoys that Doubao has.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { launch } from 'puppeteer-core';
import { findChromium } from '../../scripts/programs.ts';

const CHAT = readFileSync(new URL('stand-in.html', import.meta.url));
const QUOTA = `<meta charset="utf-8"><body style="white-space: pre">加载中<script>
  setTimeout(() => (document.body.textContent = decodeURIComponent(location.hash.slice(1))), 400);
</script>`;

async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, close: () => server.close().closeAllConnections() };
}

/** A port that was ours a moment ago and is now closed. */
export async function closedPort() {
  const { port, close } = await listen();
  close();
  return port;
}

export async function startStandIn(world) {
  const site = await listen(({ url }, response) => {
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end(url.includes('/chat') ? CHAT : url.includes('quota') ? QUOTA : 'launcher');
  });
  const browser = await launch({
    executablePath: findChromium(),
    args: ['--no-sandbox', '--site-per-process'],
    defaultViewport: null,
    env: world.env,
  });
  world.onClose(async () => {
    await browser.close();
    site.close();
  });
  const open = async (path) => {
    const page = await browser.newPage({ type: 'window' });
    await page.goto(`http://127.0.0.1:${site.port}/${path}`);
    return page;
  };
  await open('doubao-launcher');
  const page = await open('doubao-chat/chat');
  const { port } = new URL(browser.wsEndpoint());
  // Every way of naming a port leads to the stand-in, so no test reaches an app on the usual ones.
  const env = {
    DOUBAO_CDP_PORT: port,
    DOUBAOWORK_CDP_PORT: port,
    DOUBAO_BIN: join(world.scratch, 'no-such-app'),
  };
  return {
    env,
    page,
    doubao: (args, options) =>
      world.cli(['doubao', ...args], { ...options, env: { ...env, ...options?.env } }),
    reset: (settings) => page.evaluate((values) => reset(values), settings),
    observe: () =>
      page.evaluate(() => ({
        ...app,
        popups: popups.length,
        composer: document.querySelector('.tiptap')?.innerText.trim(),
        focus: document.activeElement.className,
      })),
  };
}
