import { fromJson, toBinary, type DescMessage } from '@bufbuild/protobuf';
import { Metadata, status, type StatusObject } from '@grpc/grpc-js';
import { isObject, mapPaced, type JsonObject, type Problem, type ProblemCode } from '@plumbline/model';
import { RECURSION_LIMIT } from './requests';
import { sendableJson } from './sendable';

const STATUS: Record<ProblemCode, status> = {
  Unparsable: status.INVALID_ARGUMENT,
  Invalid: status.INVALID_ARGUMENT,
  UnsupportedMediaType: status.INVALID_ARGUMENT,
  Unauthenticated: status.UNAUTHENTICATED,
  Forbidden: status.PERMISSION_DENIED,
  NotFound: status.NOT_FOUND,
  Timeout: status.DEADLINE_EXCEEDED,
  Conflict: status.FAILED_PRECONDITION,
  PreconditionFailed: status.ABORTED,
  Gone: status.OUT_OF_RANGE,
  TooLarge: status.RESOURCE_EXHAUSTED,
  TooManyRequests: status.RESOURCE_EXHAUSTED,
  Internal: status.INTERNAL,
  Unavailable: status.UNAVAILABLE,
};

/** An error's text travels in the trailers, of which clients accept 8 KiB. Percent-encoding may triple its size. */
const MAX_DETAIL_BYTES = 2000;

export function statusOf({ code, message, retryAfterSeconds }: Problem): StatusObject {
  const metadata = new Metadata();
  metadata.set('plumbline-code', code);
  if (retryAfterSeconds) metadata.set('retry-after', String(retryAfterSeconds));
  return { code: STATUS[code], details: Buffer.from(message).toString('utf8', 0, MAX_DETAIL_BYTES), metadata };
}

/** Encodes the JSON that REST would send, so that the two APIs cannot disagree. */
export function encode(type: DescMessage, output: unknown): Buffer {
  const json = sendableJson(output);
  return Buffer.from(
    toBinary(type, fromJson(type, json, { ignoreUnknownFields: true, recursionLimit: RECURSION_LIMIT })),
  );
}

/** In gRPC a spec's manifests are one text: a YAML stream, each of whose documents is JSON. */
async function withManifestsAsText(output: JsonObject): Promise<JsonObject> {
  const { spec } = output;
  if (!isObject(spec) || !Array.isArray(spec.manifests)) return output;
  const documents = await mapPaced(spec.manifests, (object) => `---\n${JSON.stringify(object)}\n`);
  return { ...output, spec: { ...spec, manifests: documents.join('') } };
}

/**
 * Encodes each item of a list as a message of its own, so that a long list does not stall the event loop. Protobuf
 * reads concatenated messages as one, with their lists joined.
 */
export async function encodeReply(type: DescMessage, output: JsonObject): Promise<Buffer> {
  const pieces = Object.entries(await withManifestsAsText(output)).flatMap(([name, value]) =>
    Array.isArray(value) ? value.map((item): JsonObject => ({ [name]: [item] })) : [{ [name]: value }],
  );
  return Buffer.concat(await mapPaced(pieces, (piece) => encode(type, piece)));
}
