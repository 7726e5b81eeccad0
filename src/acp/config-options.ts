import type { SessionConfigOption } from '@agentclientprotocol/sdk';
import type { OpenSession } from '../runs/conversation.ts';

const idOf = ({ provider, model }: { provider: string; model: string }) => `${provider}/${model}`;

/** The settings that a client shows beside a session. The first two are named as `open_session` takes them. */
export function configOptions({ model, models }: OpenSession, verifies: boolean): SessionConfigOption[] {
  const { reasoning_efforts: efforts = [], default_effort } =
    models.find((info) => idOf(info) === idOf(model)) ?? {};
  const effort = model.reasoning_effort ?? default_effort ?? efforts[0];
  const options: SessionConfigOption[] = [
    {
      type: 'select',
      id: 'model',
      name: 'Model',
      category: 'model',
      currentValue: idOf(model),
      options: models.map((info) => ({ value: idOf(info), name: info.name, description: info.provider })),
    },
    {
      type: 'select',
      id: 'reasoning_effort',
      name: 'Reasoning effort',
      category: 'thought_level',
      currentValue: effort ?? '',
      options: efforts.map((value) => ({ value, name: value })),
    },
    {
      type: 'select',
      id: 'verify',
      name: 'Verification',
      currentValue: verifies ? 'on' : 'off',
      options: [
        { value: 'on', name: 'Check and review changes' },
        { value: 'off', name: 'Only list changes' },
      ],
    },
  ];
  return options.filter(({ id }) => id !== 'reasoning_effort' || efforts.length > 0);
}
