// The metric behind the shipped alert rises for each double payment, and for no write that was plainly made once.
export async function* always(world) {
  const { service } = world;
  const retried = service.writes.filter((call) => service.attemptsBefore(call).length > 0);
  if (retried.length === 0) return;
  // A counter cannot go down, so it may count a write whose twin another pod had yet to report.
  const isInOrder = (call) => service.attemptsBefore(call).every(({ pod }) => pod === call.pod);
  const atMost = retried.filter((call) => !(service.isPlainlyDropped(call) && isInOrder(call))).length;
  const counted = await readMetric(world);
  yield { says: `the metric counts ${counted}`, but: counted > atMost && `at most ${atMost} can be repeats` };
}

export async function* eventually(world) {
  // A counter starts again with its process.
  if (!world.isVisible || world.firebreak.starts > 1) return;
  const { service } = world;
  const paidTwice = service.writes.filter((call) => service.isPaidTwice(call)).length;
  const counted = await readMetric(world);
  yield {
    says: `the metric counts ${counted}`,
    but: counted < paidTwice && `the double payments number ${paidTwice}`,
  };
}

async function readMetric({ firebreak, agent }) {
  return (await firebreak.metrics())
    .split('\n')
    .filter(
      (line) => line.startsWith('firebreak_repeated_writes_total{') && line.includes(`agent="${agent}"`),
    )
    .filter((line) => !line.includes('tool="payout"'))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
