// What only the panel asks. These have no command and no tool.
import { z } from 'zod';
import { doubaoSettings } from '../doubao/settings.ts';
import { identifier } from '../shared/fields.ts';
import { operation } from './operation.ts';

export const panelOverview = operation({
  name: 'panel_overview',
  description: 'List runs and tasks, as soon as they differ from the revision that was seen.',
  input: z.strictObject({ seen: identifier.optional() }),
  effect: 'changes',
  // An open window is always in this call, which must not hold up an update.
  repeatable: true,
  handle: ({ seen }, { services, caller, signal }) => services.overview.next(seen, caller, signal),
});

export const panelDoubaoSettings = operation({
  name: 'panel_doubao_settings',
  description: 'Turn Doubao on or off in the panel, and say how often to read it.',
  input: doubaoSettings,
  effect: 'changes',
  handle(settings, { services: { overview } }) {
    overview.doubao.save(settings);
    overview.changes.announce();
    return settings;
  },
});

export const panelDoubaoSample = operation({
  name: 'panel_doubao_sample',
  description: "Read Doubao's state and, if asked, its quota and models.",
  input: z.strictObject({ open_menus: z.boolean() }),
  effect: 'changes',
  handle: ({ open_menus }, { services, caller }) => services.overview.doubao.sample(caller.env, open_menus),
});

export const panelDoubaoWorkMode = operation({
  name: 'panel_doubao_work_mode',
  description: 'Switch Doubao to work mode.',
  input: z.strictObject({}),
  effect: 'changes',
  async handle(_input, { services, caller }) {
    const target = services.overview.doubao.target(caller.env);
    return (await import('../doubao/readings.ts')).mode(target, 'work');
  },
});
