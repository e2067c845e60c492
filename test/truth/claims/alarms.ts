// An alert or a `run` that Firebreak accepts ends in a halt, by an incident that is about the same customers.
export function* always({ alarm, incidents }, seen) {
  if (!alarm) return;
  const { id, outcome, named, plan, resumed } = alarm;
  if (plan) {
    yield {
      says: `the plan ${plan.joins ? 'joins an incident' : 'opens a new incident'}`,
      but: Boolean(plan.joins) !== (outcome === 'joined') && `the run ${outcome} ${id}`,
    };
  }
  yield {
    says: `the alarm ${outcome} ${id}`,
    but: incidents.get(id).named !== named && 'that incident is about other customers',
  };
  const [earlier, later] = [resumed, id].map((one) => seen.incidents.find((incident) => incident.id === one));
  if (earlier && later && outcome === 'opened') {
    const namesOther = (one, other) => JSON.stringify(one.related ?? []).includes(other.id);
    yield {
      says: `${id} is a new incident`,
      but:
        !(namesOther(earlier, later) && namesOther(later, earlier)) &&
        `it and ${resumed} should name each other`,
    };
  }
}

export function* eventually({ alarm }, { agent }) {
  if (!alarm) return;
  yield {
    says: `the alarm ${alarm.outcome} ${alarm.id}`,
    but: !agent.halts.some(({ holder }) => holder === alarm.id) && 'that incident halts nothing',
  };
}
