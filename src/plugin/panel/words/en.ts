export const en = {
  from: (sender: string) => `From ${sender}`,
  senders: { claude: 'Claude', chatgpt: 'ChatGPT', script: 'a script', foreman: 'Foreman' } as Record<
    string,
    string
  >,
};

export type Words = typeof en;
