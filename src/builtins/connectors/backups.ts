import { z } from 'zod';
import { Duration } from '../../config/fields.ts';
import { defineConnector } from '../../plugin/connector.ts';

/** A provider's backups, which can be neither searched nor deleted from. */
export const backups = defineConnector({
  type: 'backups',
  settings: z.strictObject({ keptFor: Duration }),
  expiring: ({ keptFor }) => ({ keptForMs: keptFor }),
});
