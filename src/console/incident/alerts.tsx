import type { ReactNode } from 'react';
import type { IncidentView } from '../../incidents/views.ts';
import { Panel } from '../parts/page.tsx';

/** The labels of what fired. */
export function Alerts({ incident: { alerts, alertLabels } }: { incident: IncidentView }): ReactNode {
  if (alertLabels.length === 0) return null;
  return (
    <Panel
      title="Alerts"
      note={alerts > alertLabels.length && `The first ${alertLabels.length} of ${alerts}`}
    >
      <ul className="divided">
        {alertLabels.map((labels, index) => (
          <li key={index} className="labels">
            {Object.entries(labels).map(([name, value]) => (
              <span key={name} className="tag">
                {name} <span className="value">{value}</span>
              </span>
            ))}
          </li>
        ))}
      </ul>
    </Panel>
  );
}
