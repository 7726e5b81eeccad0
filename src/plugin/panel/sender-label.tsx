// Harness has no sender field, but it stores each message's request id, and ours name the sender.
import type { ComponentType } from 'react';
import { senderName } from './format.ts';
import type { SlotEntry, Slots } from './harness-page.ts';
import { useWords } from './language.ts';

const SLOT = 'conversation.chat.node';
const MESSAGE_KINDS = ['user', 'steering'];

interface MessageProps {
  node?: { data?: { source?: { rpcId?: string } } };
}

const withSender = (Message: ComponentType<MessageProps>) =>
  function MessageWithSender(props: MessageProps) {
    const words = useWords();
    const sender = /^foreman:([^:]+):/.exec(props.node?.data?.source?.rpcId ?? '')?.[1];
    return (
      <>
        {sender && (
          <div className="dshf-sender">
            {sender === 'script' ? words.fromScript : words.from(senderName(sender, words))}
          </div>
        )}
        <Message {...props} />
      </>
    );
  };

/**
 * Wraps the components that draw a user's message where they stand. An entry of our own in front of them would not
 * be given their child slots, which newer versions have and other plugins fill.
 */
export function labelSenders(slots: Slots): () => void {
  const originals = new Map<SlotEntry, unknown>();
  const wrapNew = (): void => {
    for (const entry of slots.entries(SLOT)) {
      if (originals.has(entry) || !MESSAGE_KINDS.includes(entry.options.key ?? '')) continue;
      originals.set(entry, entry.component);
      Reflect.set(entry, 'component', withSender(entry.component as ComponentType<MessageProps>));
    }
  };
  wrapNew();
  const unsubscribe = slots.subscribe(SLOT, wrapNew);
  return () => {
    unsubscribe();
    for (const [entry, component] of originals) Reflect.set(entry, 'component', component);
  };
}
