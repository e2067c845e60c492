import { atWrites, type Fault } from './fault.ts';

/** The write that defeats "read back, then retry": it lands just after the read has found nothing. */
export const lateCommit: Fault = {
  variantsAt: atWrites,
  inject({ handleLate }) {
    handleLate();
    return { kind: 'hold' };
  },
  story: 'but late, and with no reply',
};
