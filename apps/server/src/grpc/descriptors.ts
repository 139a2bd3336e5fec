// The build compiles proto/ into descriptors. Messages are read and written by them, so no code is generated.
import { createFileRegistry, fromJson, toBinary, type DescMethod, type JsonValue } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema, FileDescriptorSetSchema, type FileDescriptorSet } from '@bufbuild/protobuf/wkt';
import { operations, type Operation } from '@plumbline/control';
import health from './generated/health.json';
import plumbline from './generated/plumbline.json';

const setOf = (json: unknown): FileDescriptorSet => fromJson(FileDescriptorSetSchema, json as JsonValue);
const own = setOf(plumbline);

export const services = [...createFileRegistry(own)].filter((type) => type.kind === 'service');

/** The reflection service hands out these descriptors. */
export const fileDescriptorProtos = [...own.file, ...setOf(health).file].map((file) =>
  Buffer.from(toBinary(FileDescriptorProtoSchema, file)),
);

/** Each gRPC method calls the operation that has the same name. */
export function operationOf(method: DescMethod): Operation {
  const operation = (operations as Record<string, Operation | undefined>)[method.localName];
  if (!operation) throw new Error(`no operation is named ${method.localName}`);
  return operation;
}
