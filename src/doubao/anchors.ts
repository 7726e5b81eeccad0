// Everything that we know about Doubao's pages. When the app changes its markup or wording, this is the file to edit.

const testId = (id: string): string => `[data-testid="${id}"]`;

export const APPS = {
  personal: { title: 'Doubao', port: 9222, match: 'doubao-chat/chat', program: 'Doubao', flags: [] },
  work: {
    title: 'Doubao Work',
    port: 9223,
    match: 'doubaowork-chat/chat',
    program: 'DoubaoWork',
    flags: ['--registry-web-browser'],
  },
} as const;

export const QUOTA_PAGE_MATCH = 'member/quota-management';

export const SELECTORS = {
  messageList: testId('message-list'),
  message: testId('union_message'),
  userMessage: testId('send_message'),
  assistantMessage: testId('receive_message'),
  messageText: testId('message_text_content'),
  mode: testId('chat_input_action_mode'),
  model: testId('chat_input_action_model'),
  modelLevel: 'span[class*="text-dbx-text-tertiary"]',
  sidebarBottom: testId('sidebar_bottom'),
  contextRing: testId('chat_input_action_context_usage'),
  avatar: testId('chat_header_avatar_button'),
  composer: '.tiptap.ProseMirror, textarea, [contenteditable="true"], [role="textbox"]',
  send: '.send-btn-wrapper',
  otherSend: 'button:is([aria-label*="发送"], [aria-label*="send" i], [class*="send" i])',
  popup: '[role="menu"], [role="dialog"], [role="listbox"], [data-radix-popper-content-wrapper]',
} as const;

export const WORDS = {
  chatMode: /对话/,
  workMode: /电脑|工作/,
  /** The menu row for each mode. Of the work rows, only this computer's can reach a queue on loopback. */
  modeRows: { chat: /^对话(\n|$)/, work: /^工作任务\s*·?\s*本地电脑/ },
  modelRow: /^豆包/,
  retiring: /即将下线/,
  placeholder: /^(Thinking|Loading)[\s.…]*$|^(?=.{0,24}$).*(正在|思考中|加载中)/s,
  send: /^发送$/,
  plan: /套餐|免费版|会员|专业版/,
  signOut: /退出登录/,
  settings: /^设置$/,
  quotaEntry: /^订阅与额度管理$/,
  planLine: /^(?=.{0,16}$).*套餐/,
  windows: [
    { id: 'session', short: '5h', label: /^当前时段/ },
    { id: 'week', short: '7d', label: /^近\s*7\s*天/ },
  ],
  usedPercent: /已用\s*(?<below><)?\s*(?<percent>\d+(?:\.\d+)?)\s*%/,
  usedCount: /已用\s*(?<used>[\d,]+)\s*\/\s*(?<limit>[\d,]+)/,
  resetTime: /\d.*重置$/,
  resetsHeading: /^额度重置/,
  resets: /额度重置\s*(\d+)\s*次/,
  menuPercent: /当前时段额度用量\s*(?<below><)?\s*(?<percent>\d+(?:\.\d+)?)\s*%/,
  menuResets: /(\d+)\s*次额度重置/,
  context: /(?<used>[\d.]+[KM]?)\s*\/\s*(?<limit>[\d.]+[KM]?)\s*·\s*(?<percent>\d+(?:\.\d+)?)\s*%/i,
} as const;
