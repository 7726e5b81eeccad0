export const ms = (value) => `${value < 10 ? value.toFixed(1) : Math.round(value).toLocaleString('en')} ms`;

/** A row for work timed at one size and at ten times that. `small` and `large` map each face to its time. */
export function growthRow(name, small, large) {
  const faces = Object.keys(small);
  return {
    name,
    value: Math.max(...faces.map((face) => large[face] / small[face])),
    unit: 'x',
    target: { atMost: 10 },
    detail: faces.map((face) => `${face} ${ms(small[face]).slice(0, -3)} → ${ms(large[face])}`).join('; '),
  };
}
