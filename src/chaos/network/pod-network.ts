import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { json, type Reply, type Stub, type StubRequest } from '../../../stubs/stub.ts';
import { LOOPBACK, type Sandbox } from '../../pods/sandbox/sandbox.ts';
import { carry } from '../transports/loopback.ts';
import { settle } from '../transports/settle.ts';
import type { Delivery, Receiver } from '../transports/transport.ts';
import type { Forward } from './forwards.ts';
import { type Endpoint, endpointOf } from './origins.ts';
import { Sightings } from './sightings.ts';
import { CREWAI_PORT, OTLP_PORT, telemetryReply } from './telemetry.ts';
import { certificateFor, handshake } from './tls.ts';
import { type Clock, Traffic } from './traffic.ts';

export interface PodService extends Pick<Stub, 'serve' | 'scheme'> {
  name: string;
  env?: string | undefined;
  origin?: string | undefined;
  receive: Receiver;
}

export interface NetworkSpec {
  services: readonly PodService[];
  forwards?: readonly Forward[] | undefined;
  /** The port that the agent itself listens on. */
  ownPort?: number | undefined;
  holdForMs: number;
  clock: Clock;
  /** Sees each call to a host that has no stub. With no reply from it, the call is refused. */
  onStranger?: ((origin: string, request: StubRequest) => Reply | undefined) | undefined;
}

/** Above the ports that Linux gives to clients. Every pod finds a stub at the same one, as it would a real service. */
const FIRST_STUB_PORT = 61_001;
/** Where a call to a host with no stub is met. */
const WATCHED = { http: [80, OTLP_PORT], https: [443, CREWAI_PORT] };

/** All that one pod can reach: its stubs, under their variables and their built-in addresses, and what is forwarded. */
export class PodNetwork {
  /** Each service's address, by its name. */
  readonly addresses = new Map<string, string>();
  /** The same, by the variables that the pod reads. */
  readonly env: Record<string, string> = {};
  readonly traffic: Traffic;
  readonly sightings: Sightings;
  readonly #spec: NetworkSpec;
  readonly #origins: (Endpoint & { service: PodService })[];

  static async open(sandbox: Sandbox, spec: NetworkSpec): Promise<PodNetwork> {
    const network = new PodNetwork(spec);
    await network.#giveAddresses(sandbox);
    if (sandbox.hasOwnNetwork) await network.#answerForHosts(sandbox);
    else if (sandbox.isSealed) await network.#answerAsProxy(sandbox);
    return network;
  }

  private constructor(spec: NetworkSpec) {
    this.#spec = spec;
    this.#origins = spec.services.flatMap((service) =>
      service.origin ? [{ ...endpointOf(service.origin), service }] : [],
    );
    this.traffic = new Traffic(spec.clock, spec.holdForMs);
    this.sightings = new Sightings(this.#origins.map(({ host }) => host));
  }

  async #giveAddresses(sandbox: Sandbox): Promise<void> {
    for (const { host, port, env } of this.#spec.forwards ?? []) {
      await sandbox.forward(host, port);
      if (env) this.env[env] = `${sandbox.hasOwnNetwork ? LOOPBACK : host}:${port}`;
    }
    for (const [index, service] of this.#spec.services.entries()) {
      const accept = service.serve
        ? (socket: Socket) => this.#speak(service, 'localhost', socket)
        : this.#http((_head, request, over) => this.traffic.carry(service.receive, request, over));
      const port = await sandbox.serve(FIRST_STUB_PORT + index, accept);
      const address = `${service.scheme ?? 'http'}://${LOOPBACK}:${port}`;
      this.addresses.set(service.name, address);
      if (service.env) this.env[service.env] = address;
    }
  }

  async #answerForHosts(sandbox: Sandbox): Promise<void> {
    const { ownPort, forwards = [] } = this.#spec;
    sandbox.onLookup = (name) => this.sightings.lookedUp(name);
    const watched = Object.entries(WATCHED).flatMap(([scheme, ports]) =>
      ports.map((port) => ({ scheme, port, host: 'localhost', service: undefined })),
    );
    const places = new Map([...watched, ...this.#origins].map((endpoint) => [endpoint.port, endpoint]));
    for (const port of [ownPort ?? 0, ...forwards.map((forward) => forward.port)]) places.delete(port);
    for (const endpoint of places.values()) await sandbox.serve(endpoint.port, this.#acceptAt(endpoint));
  }

  #route(address: string, request: StubRequest, over: AbortSignal): Delivery {
    const url = new URL(address);
    const { host, port } = endpointOf(url);
    const service = this.#origins.find((one) => one.host === host && one.port === port)?.service;
    const telemetry = telemetryReply(host, request);
    // OpenAI takes traces at its models' address. Any other stub is there to take what is sent to it.
    if (service && !(telemetry && host === 'api.openai.com')) {
      this.sightings.answered(host);
      return this.traffic.carry(service.receive, request, over);
    }
    const given = this.#spec.onStranger?.(url.origin, request);
    const reply = telemetry ?? given;
    if (reply) this.sightings.answered(host);
    else this.sightings.refused(url, request.method, request.target);
    // No client tries again after a 403.
    const message = `Firebreak blocked this call: ${host} has no stub.`;
    const outcome = { kind: 'reply', reply: reply ?? json({ error: { message } }, 403) } as const;
    return telemetry ? outcome : this.traffic.carry(() => outcome, request, over);
  }

  #http(
    decide: (head: IncomingMessage, request: StubRequest, over: AbortSignal) => Delivery,
  ): (socket: Socket) => void {
    let server: Server | undefined;
    return (socket) => {
      // Closing an idle connection just as a client reuses it would be a fault that no schedule names.
      server ??= createServer({ keepAliveTimeout: 0 }, (head, response) => {
        response.setHeader('date', new Date(this.#spec.clock.now()).toUTCString());
        const over = new AbortController();
        // With no reason, each abort would build an error with a stack.
        response.once('close', () => over.abort('closed'));
        carry((request) => decide(head, request, over.signal), Infinity, head, response);
      });
      server.emit('connection', socket);
    };
  }

  /**
   * Hands a connection to a stub with a protocol of its own. Outside a call nobody knows whose turn it is to speak,
   * so time is not skipped then: a client would time out while the stub was about to greet it.
   */
  #speak({ serve, receive }: PodService, host: string, socket: Socket): void {
    const left = new AbortController();
    const { clock } = this.#spec;
    let allowSkips = (): void => {};
    const forbidSkips = (): void => {
      if (!socket.destroyed) void clock.during(new Promise<void>((resolve) => (allowSkips = resolve)));
    };
    forbidSkips();
    socket.once('close', () => {
      left.abort();
      allowSkips();
    });
    const exchange = (request: StubRequest): Promise<Reply | undefined> => {
      allowSkips();
      const done = new AbortController();
      const over = AbortSignal.any([left.signal, done.signal]);
      return settle(this.traffic.carry(receive, request, over), Infinity, over).finally(() => {
        done.abort();
        forbidSkips();
      });
    };
    certificateFor(host, clock).then(
      (context) => serve?.(socket, exchange, context),
      () => socket.destroy(),
    );
  }

  #acceptAt(endpoint: Endpoint & { service?: PodService | undefined }): (socket: Socket) => void {
    const { scheme, host, port, service } = endpoint;
    const accept = service?.serve
      ? (socket: Socket) => this.#speak(service, host, socket)
      : this.#http((head, request, over) =>
          this.#route(`${scheme}://${hostOf(head)}:${port}`, request, over),
        );
    if (!scheme.endsWith('s')) return accept;
    return (socket) =>
      void handshake(socket, endpoint, this.#spec.clock, this.sightings).then(accept, () => socket.destroy());
  }

  /** With no network of the pod's own, only a client that honours `HTTPS_PROXY` can be led to a stub. */
  async #answerAsProxy(sandbox: Sandbox): Promise<void> {
    const proxy = createServer().on('connect', ({ url: target }: IncomingMessage, socket: Socket) => {
      const origin = URL.parse(`https://${target}`);
      if (!origin) return void socket.destroy();
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      this.#acceptAt(endpointOf(origin))(socket);
    });
    const address = `http://${LOOPBACK}:${await sandbox.serve(0, (socket) => proxy.emit('connection', socket))}`;
    Object.assign(this.env, {
      HTTPS_PROXY: address,
      NO_PROXY: `localhost,${LOOPBACK}`,
      NODE_USE_ENV_PROXY: '1',
    });
  }
}

function hostOf({ headers }: IncomingMessage): string {
  return URL.parse(`http://${headers.host}`)?.hostname ?? 'localhost';
}
