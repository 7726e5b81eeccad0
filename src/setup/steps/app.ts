import { appParts, buildName, installApp, removeApps } from '../app.ts';
import { appsFolder, installedApp, isNewer, runningApp } from '../installed.ts';
import type { StepSource } from '../step.ts';

export const APP_STEP = 'app';

export const appSteps: StepSource = ({ home, launch, choices }) => [
  {
    id: APP_STEP,
    title: 'dsh-foreman',
    target: appsFolder(home),
    plan() {
      const [source, installed] = [runningApp(), installedApp(home)];
      if (installed && isNewer(installed.version, source.version))
        return { status: 'kept', detail: `${installed.version} is installed, which is newer` };
      // Two profiles with different builds of one version would otherwise take turns at each start.
      const isSame =
        installed?.version === source.version && (choices.auto || buildName(installed) === buildName(source));
      if (isSame) return { status: 'unchanged' };
      return { change: `install version ${source.version}`, apply: () => installApp(home, source, launch) };
    },
    planUndo: () =>
      appParts(home).length > 0
        ? { change: 'remove the app', apply: () => removeApps(home) }
        : { status: 'unchanged' },
  },
];
