import type { AlertSource } from './alert.ts';
import { alertmanager } from './alertmanager.ts';
import { isHmacOf } from './signature.ts';

/** Alertmanager's body, signed. An old request sent again is harmless, since its episodes are already known. */
export const grafana: AlertSource = {
  Body: alertmanager.Body,
  isSigned(secret, body, header) {
    const timestamp = header('x-grafana-alerting-timestamp');
    const signed = timestamp === undefined ? body : Buffer.concat([Buffer.from(`${timestamp}:`), body]);
    return isHmacOf(header('x-grafana-alerting-signature') ?? '', secret, signed);
  },
};
