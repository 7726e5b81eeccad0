import which from 'which';

const BROWSERS = [
  process.env.CHROME_BIN,
  'chromium',
  'chromium-browser',
  'google-chrome',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  String.raw`C:\Program Files\Google\Chrome\Application\chrome.exe`,
];

export const findChromium = () =>
  BROWSERS.filter(Boolean)
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);

/** The system programs that tests drive, by Debian package name. */
export const programs = {
  chromium: findChromium,
  tmux: () => process.platform === 'win32' || which.sync('tmux', { nothrow: true }),
};
