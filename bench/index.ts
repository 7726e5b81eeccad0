// `npm run bench [AREA...]`. Each file here measures one area, and returns rows.
import { readdirSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';

const areas = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith('.ts') && file !== 'index.ts')
  .map((file) => file.slice(0, -3));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : areas;
const unknown = chosen.find((area) => !areas.includes(area));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${areas.join(', ')}.`);
  process.exit(2);
}

const figure = (value, unit) =>
  `${Number(value < 1000 ? value.toPrecision(3) : value.toFixed(0)).toLocaleString('en')}${/^[x%]$/.test(unit) ? unit : ` ${unit}`}`.trim();

console.log(
  `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform}, Node ${process.version}`,
);
for (const area of chosen) {
  const rows = await (await import(`./${area}.ts`)).measure();
  console.log(`\n### ${area}\n\n| Measure | Result | Target | Detail |\n| --- | --- | --- | --- |`);
  for (const { name, value, unit, target, detail = '' } of rows) {
    const missed =
      target && !(value <= (target.atMost ?? Infinity) && value >= (target.atLeast ?? -Infinity));
    const goal =
      target &&
      `${'atMost' in target ? 'at most' : 'at least'} ${figure(target.atMost ?? target.atLeast, unit)}`;
    console.log(
      `| ${name} | ${figure(value, unit)} | ${goal ?? ''}${missed ? ' (MISSED)' : ''} | ${detail} |`,
    );
    if (missed) process.exitCode = 1;
  }
}
