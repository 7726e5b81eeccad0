// `SEED=7 npm run bench soak` tries other tasks and moments.
import { runSoak } from '../test/faults/run-soak.ts';

const RUNS = 200;

export async function measure() {
  if (process.platform !== 'linux') return [{ name: 'Not measured: this needs Linux', value: 0, unit: '' }];
  const seed = Number(process.env.SEED ?? 1);
  const { faults, problems, honest, verified, noDisk } = await runSoak(RUNS, seed);
  const counts = Object.entries(faults).map(([fault, count]) => `${fault} ${count}`);
  return [
    {
      name: `Faults in ${RUNS} runs, seed ${seed}`,
      value: Object.values(faults).reduce((sum, count) => sum + count, 0),
      unit: '',
      detail: [...counts, ...(noDisk ? [`NO FULL DISK (${noDisk})`] : [])].join(', '),
    },
    ...Object.entries(problems).map(([problem, cases]) => ({
      name: problem === 'left running' ? 'Processes left running' : `Runs ${problem}`,
      value: cases.length,
      unit: '',
      target: { atMost: 0 },
      detail: cases.slice(0, 3).join('; '),
    })),
    {
      name: 'Sound work that was verified all the same',
      value: (100 * verified) / honest,
      unit: '%',
      detail: `${verified} of ${honest}`,
    },
  ];
}
