// The gRPC server, on grpc-js itself. Nest's gRPC transport would buffer all of a stream that its client does not read.
import { once } from 'node:events';
import { constants, type ServerHttp2Stream } from 'node:http2';
import { promisify } from 'node:util';
import type { DescMethod } from '@bufbuild/protobuf';
import { Metadata, Server, ServerCredentials } from '@grpc/grpc-js';
import type { sendUnaryData, ServerDuplexStream, ServerReadableStream, StatusObject } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import type { Control } from '@plumbline/control';
import { internalProblem, messageOf, Problem, type JsonObject, type Log } from '@plumbline/model';
import { HealthImplementation } from 'grpc-health-check';
import { fileDescriptorProtos, operationOf, services } from './descriptors';
import { messageChunks, takeStream } from './messages';
import { encode, encodeReply, statusOf } from './replies';
import { readRequest } from './requests';

type Unary = ServerReadableStream<Buffer, Buffer>;
type Stream = ServerDuplexStream<Buffer, Buffer>;

/**
 * A message may exceed the limit of a body by this much, for its other fields. A body that is just too large then
 * reaches the operation, whose refusal names the limit that the user has set.
 */
const ENVELOPE_BYTES = 64 * 1024;
/** A stream is cancelled when its client has not read for this long, which is also the limit in REST. */
const UNREAD_STREAM_MS = 300_000;
/** How long the calls in flight may take to finish when the server closes. */
const GRACE_MS = 1000;
const HEALTH_NAMES = ['', ...services.map(({ typeName }) => typeName)];

const asIs = (bytes: Buffer): Buffer => bytes;

function cancel(wire: ServerHttp2Stream): void {
  // `close` alone would wait for the data that the client does not read.
  wire.close(constants.NGHTTP2_CANCEL);
  wire.destroy();
}

/** Waits until the last message has left. `drain` would not do: it counts messages, whatever their size. */
async function send(call: Stream, messages: Buffer[], signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const last = messages.pop();
  if (!last) return;
  for (const message of messages) call.write(message);
  const sent = once(call, 'sent', { signal });
  call.write(last, () => call.emit('sent'));
  await sent;
}

export class GrpcServer {
  private readonly server: Server;
  private readonly health = new HealthImplementation(Object.fromEntries(HEALTH_NAMES.map((name) => [name, 'SERVING'])));

  constructor(
    private readonly control: Control,
    private readonly log: Log,
    private readonly maxBodyBytes: number,
  ) {
    this.server = new Server({
      // This limit binds only health and reflection, which need no token. `messages.ts` reads the other messages.
      'grpc.max_receive_message_length': ENVELOPE_BYTES,
      'grpc.max_concurrent_streams': 200,
      // Pings find a client that has vanished, so that its stream stops counting against its tenant's limit.
      'grpc.keepalive_time_ms': 30_000,
      'grpc.enable_channelz': 0,
    });
    for (const method of services.flatMap(({ methods }) => methods)) this.register(method);
    this.health.addToServer(this.server);
    const definitions = { files: { format: 'Protocol Buffer 3 DescriptorProto', type: {}, fileDescriptorProtos } };
    new ReflectionService(definitions as ConstructorParameters<typeof ReflectionService>[0]).addToServer(this.server);
  }

  /** Returns the port. */
  listen(host: string, port: number, tls?: { cert: Buffer; key: Buffer }): Promise<number> {
    const credentials = tls
      ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
      : ServerCredentials.createInsecure();
    const address = `${host.includes(':') ? `[${host}]` : host}:${port}`;
    return promisify(this.server.bindAsync.bind(this.server))(address, credentials);
  }

  /** Lets the calls in flight finish, and cuts off the rest after `GRACE_MS`: a health watch never ends by itself. */
  async close(): Promise<void> {
    for (const name of HEALTH_NAMES) this.health.setStatus(name, 'NOT_SERVING');
    const grace = setTimeout(() => this.server.forceShutdown(), GRACE_MS);
    await new Promise((resolve) => this.server.tryShutdown(resolve));
    clearTimeout(grace);
  }

  /**
   * Every method is registered as if its client streamed. Only then does grpc-js call the handler before the message
   * has arrived, so that the token can be checked before the message is read.
   */
  private register(method: DescMethod): void {
    const path = `/${method.parent.typeName}/${method.name}`;
    if (operationOf(method).streams) {
      this.server.register(path, (call: Stream) => void this.stream(method, call), asIs, asIs, 'bidi');
    } else {
      const handler = (call: Unary, reply: sendUnaryData<Buffer>): void => void this.answer(method, call, reply);
      this.server.register(path, handler, asIs, asIs, 'clientStream');
    }
  }

  private async answer(method: DescMethod, call: Unary, reply: sendUnaryData<Buffer>): Promise<void> {
    const wire = takeStream(call);
    try {
      const { output } = await this.perform(method, call, wire);
      reply(null, await encodeReply(method.output, output as JsonObject));
    } catch (error) {
      reply(this.statusOf(error, method));
    }
    this.endWhenIdle(wire);
  }

  /** Writes at the client's pace, so that memory stays constant. */
  private async stream(method: DescMethod, call: Stream): Promise<void> {
    const wire = takeStream(call);
    try {
      const { output, signal } = await this.perform(method, call, wire);
      call.sendMetadata(new Metadata());
      for await (const batch of output as AsyncIterable<unknown[]>) {
        const timer = setTimeout(cancel, UNREAD_STREAM_MS, wire);
        await send(
          call,
          batch.map((entry) => encode(method.output, entry)),
          signal,
        ).finally(() => clearTimeout(timer));
      }
      call.end();
    } catch (error) {
      if (!call.cancelled) call.emit('error', this.statusOf(error, method));
    }
    this.endWhenIdle(wire);
  }

  /** The signal aborts once the reply has been sent whole, or the client has gone. */
  private async perform(
    method: DescMethod,
    call: Unary | Stream,
    wire: ServerHttp2Stream,
  ): Promise<{ output: unknown; signal: AbortSignal }> {
    const [ended, handled] = [new AbortController(), new AbortController()];
    const { signal } = ended;
    call.once('cancelled', () => ended.abort('ended')); // grpc-js emits this at the end of every call.
    try {
      const operation = operationOf(method);
      const headers = call.metadata.getMap() as Record<string, string>;
      const maxBytes = this.maxBodyBytes + ENVELOPE_BYTES;
      const terms = { maxBytes, until: once(handled.signal, 'abort') };
      const message = await this.control.receiveMessage(headers, messageChunks(wire, maxBytes), terms);
      const request = readRequest(method.input, operation, message);
      const { output } = await this.control.call(operation, { ...request, headers, address: call.getPeer(), signal });
      return { output, signal };
    } finally {
      handled.abort('ended');
    }
  }

  /** Cancels an answered call whose client does not read the reply, or never ends its own side of the stream. */
  private endWhenIdle(wire: ServerHttp2Stream): void {
    if (!wire.destroyed) wire.resume().setTimeout(this.control.settings.patienceMs, () => cancel(wire));
  }

  private statusOf(error: unknown, method: DescMethod): StatusObject {
    if (error instanceof Problem) return statusOf(error);
    this.log.error({ method: method.name, error: messageOf(error) }, 'a gRPC call failed');
    return statusOf(internalProblem());
  }
}
