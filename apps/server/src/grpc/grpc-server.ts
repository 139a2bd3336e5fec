// Nest owns this as a provider. Its own gRPC transport is not used: it buffers a stream that the client does not read.
import { once } from 'node:events';
import { promisify } from 'node:util';
import type { DescMethod } from '@bufbuild/protobuf';
import { Metadata, Server, ServerCredentials } from '@grpc/grpc-js';
import type { sendUnaryData, ServerUnaryCall, ServerWritableStream, StatusObject } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import type { Control } from '@plumbline/control';
import { messageOf, Problem, type JsonObject, type Log } from '@plumbline/model';
import { HealthImplementation } from 'grpc-health-check';
import { fileDescriptorProtos, operationOf, services } from './descriptors';
import { encode, encodeReply, statusOf } from './replies';
import { readRequest } from './requests';

type Unary = ServerUnaryCall<Buffer, Buffer>;
type Stream = ServerWritableStream<Buffer, Buffer>;

/** Room for the names beside a body of the largest size, so that the refusal of a larger one names its limit. */
const ENVELOPE_BYTES = 64 * 1024;
const GRACE_MS = 1000;
const HEALTH_NAMES = ['', ...services.map(({ typeName }) => typeName)];

const asIs = (bytes: Buffer): Buffer => bytes;

export class GrpcServer {
  private readonly server: Server;
  private readonly health = new HealthImplementation(Object.fromEntries(HEALTH_NAMES.map((name) => [name, 'SERVING'])));

  constructor(
    private readonly control: Control,
    private readonly log: Log,
    maxBodyBytes: number,
  ) {
    this.server = new Server({
      'grpc.max_receive_message_length': maxBodyBytes + ENVELOPE_BYTES,
      'grpc.max_concurrent_streams': 200,
      // A follower that has vanished gives its place back.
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

  /** Lets the calls in flight finish. A watch of the health would never do so. */
  async close(): Promise<void> {
    for (const name of HEALTH_NAMES) this.health.setStatus(name, 'NOT_SERVING');
    const grace = setTimeout(() => this.server.forceShutdown(), GRACE_MS);
    await new Promise((resolve) => this.server.tryShutdown(resolve));
    clearTimeout(grace);
  }

  private register(method: DescMethod): void {
    const path = `/${method.parent.typeName}/${method.name}`;
    if (operationOf(method).streams) {
      this.server.register(path, (call: Stream) => void this.stream(method, call), asIs, asIs, 'serverStream');
    } else {
      const handler = (call: Unary, reply: sendUnaryData<Buffer>): void => void this.answer(method, call, reply);
      this.server.register(path, handler, asIs, asIs, 'unary');
    }
  }

  private async answer(method: DescMethod, call: Unary, reply: sendUnaryData<Buffer>): Promise<void> {
    try {
      reply(null, await this.perform(method, call, (output) => encodeReply(method.output, output as JsonObject)));
    } catch (error) {
      reply(this.statusOf(error, method));
    }
  }

  /** Writes at the client's pace, so that memory stays constant. */
  private async stream(method: DescMethod, call: Stream): Promise<void> {
    try {
      await this.perform(method, call, async (batches, signal) => {
        call.sendMetadata(new Metadata());
        for await (const batch of batches as AsyncIterable<unknown[]>) {
          for (const entry of batch)
            if (!call.write(encode(method.output, entry))) await once(call, 'drain', { signal });
        }
      });
      call.end();
    } catch (error) {
      if (!call.cancelled) call.emit('error', this.statusOf(error, method));
    }
  }

  private async perform<T>(
    method: DescMethod,
    call: Unary | Stream,
    send: (output: unknown, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const ended = new AbortController();
    const { signal } = ended;
    call.once('cancelled', () => ended.abort('ended'));
    try {
      const operation = operationOf(method);
      const headers = call.metadata.getMap() as Record<string, string>;
      const request = readRequest(method.input, operation, call.request);
      const { output } = await this.control.call(operation, { ...request, headers, signal });
      return await send(output, signal);
    } finally {
      ended.abort('ended');
    }
  }

  private statusOf(error: unknown, method: DescMethod): StatusObject {
    if (error instanceof Problem) return statusOf(error);
    this.log.error({ method: method.name, error: messageOf(error) }, 'a gRPC call failed');
    return statusOf(new Problem('Internal', "something went wrong on our side; the service's log has the cause"));
  }
}
