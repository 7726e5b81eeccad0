import type { Words } from './en.ts';

export const zh: Words = {
  from: (sender) => `来自 ${sender}`,
  senders: { claude: 'Claude', chatgpt: 'ChatGPT', script: '脚本', foreman: 'Foreman' },
};
