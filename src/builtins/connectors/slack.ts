import { z } from 'zod';
import { readSecret, Secret } from '../../config/secrets.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { call, THROTTLED } from '../../plugin/http.ts';
import type { Notifier, Declaration } from '../../plugin/kinds.ts';

const Settings = z.strictObject({ webhook: Secret });
type Settings = z.infer<typeof Settings>;

export const slack = defineConnector({ type: 'slack', settings: Settings, notifier: openNotifier });

const MAX_BLOCK_CHARACTERS = 3000;

/** An incoming webhook. It takes no idempotency key, so a notice whose reply is lost may arrive twice. */
function openNotifier({ webhook }: Settings, { name, root }: Declaration): Notifier {
  return {
    async send({ headline, guidance, command, link }) {
      // Plain-text blocks cannot mention, link or format, whatever they hold.
      const blocks = [headline, guidance, command].flatMap((text) =>
        text ? [section('plain_text', fitted(escape(text)))] : [],
      );
      if (link) blocks.push(section('mrkdwn', `<${escape(link)}|Open the step>`));
      await call(name, readSecret(webhook, root), {
        method: 'POST',
        body: { text: escape(headline), blocks },
        retryOn: THROTTLED,
      });
    },
  };
}

function section(type: 'plain_text' | 'mrkdwn', text: string): object {
  return { type: 'section', text: { type, text } };
}

/** Cut to a block's limit, and not in the middle of an entity or a character. */
function fitted(escaped: string): string {
  return escaped.slice(0, MAX_BLOCK_CHARACTERS).replace(/&\w*$|\p{Surrogate}$/u, '');
}

function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
