import { z } from 'zod';
import { jsonOrText } from '../../data.ts';

const HANDSHAKE_REVISION = '2025-11-25';
const STATELESS_REVISION = '2026-07-28';
const CLIENT = { name: 'firebreak', version: '1' };
const METHOD_NOT_FOUND = -32_601;

const Message = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
  result: z.record(z.string(), z.unknown()).optional(),
  error: z.object({ code: z.number() }).optional(),
});

export type McpAnswer = Pick<z.infer<typeof Message>, 'result' | 'error'>;

/**
 * An MCP client over a command's standard input and output. It has no timeout and never sends a call again by
 * itself, as the SDK's does: in a search, whatever is repeated must be the agent's doing or a fault's.
 */
export class McpClient {
  readonly #write: (line: string) => unknown;
  readonly #waiting = new Map<unknown, (answer: McpAnswer) => void>();
  #meta: object | undefined;
  #unread = '';
  #asked = 0;

  constructor(write: (line: string) => unknown) {
    this.#write = write;
  }

  /** Takes what the server prints. A line that is no message, such as a banner, is passed over. */
  read(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#unread + lines[0];
    this.#unread = lines.pop() ?? '';
    for (const line of lines) {
      const { id, method, ...answer } = Message.safeParse(jsonOrText(line)).data ?? {};
      if (id === undefined) continue;
      if (method === undefined) this.#waiting.get(id)?.(answer);
      else if (method === 'ping') this.#send({ id, result: {} });
      else this.#send({ id, error: { code: METHOD_NOT_FOUND, message: 'Method not found' } });
    }
  }

  /**
   * Agrees on a revision. The handshake is tried first, since some older servers end when anything comes before it.
   * A server that has only the stateless revision refuses it, and is from then on told the revision with each call.
   */
  async open(): Promise<void> {
    const params = { protocolVersion: HANDSHAKE_REVISION, capabilities: {}, clientInfo: CLIENT };
    if ((await this.request('initialize', params)).result)
      return this.#send({ method: 'notifications/initialized' });
    this.#meta = {
      'io.modelcontextprotocol/protocolVersion': STATELESS_REVISION,
      'io.modelcontextprotocol/clientCapabilities': {},
      'io.modelcontextprotocol/clientInfo': CLIENT,
    };
  }

  /** A result that only hands back state is followed by the same call with that state, which is still one call. */
  async request(method: string, params: object = {}): Promise<McpAnswer> {
    const id = ++this.#asked;
    const answer = await new Promise<McpAnswer>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#send({ id, method, params: { ...params, _meta: this.#meta } });
    });
    this.#waiting.delete(id);
    const { resultType, requestState, inputRequests = {} } = answer.result ?? {};
    const goesOn = resultType === 'input_required' && Object.keys(Object(inputRequests)).length === 0;
    return goesOn ? this.request(method, { ...params, requestState }) : answer;
  }

  #send(message: object): void {
    this.#write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }
}
