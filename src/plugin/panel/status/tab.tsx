import { UsageChart } from './usage-chart.tsx';

export function StatusTab() {
  return (
    <div className="dshf-column">
      <UsageChart />
    </div>
  );
}
