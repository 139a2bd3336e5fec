// The fields that Plumbline itself reads of an object. They end up in URLs and in Postgres.
import { dottedNameSchema, nameSchema, TARGET_ANNOTATION, textSchema } from '@plumbline/model';
import { z } from 'zod';

function text(whenMissing = 'is missing'): z.ZodString {
  return z.string({
    error: ({ input }) =>
      input === undefined ? whenMissing : 'must be text; quote it if it looks like a number or a boolean',
  });
}

const textMap = z.record(z.string(), text(), { error: 'must be a map' });

/** The API server's own rule differs by kind. This one only keeps a name to a single segment of a path. */
const objectName = text('is missing; every child needs a fixed name, and generateName is only for hooks')
  .pipe(textSchema(253).min(1, 'is empty'))
  .refine(
    (name) => !/^\.\.?$|[/\\%?#\p{Cc}]/u.test(name),
    'must not be "." or "..", or hold / \\ % ? # or a control character',
  );

export const objectHeadSchema = z.object({
  apiVersion: text()
    .max(320)
    .regex(/^(?:[a-z0-9][a-z0-9.-]*\/)?[a-z][a-z0-9-]*$/, 'must be a version or a group and version, such as apps/v1'),
  kind: text().regex(/^[A-Za-z][A-Za-z0-9-]{0,62}$/, 'must be the name of a kind, such as Deployment'),
  metadata: z.object(
    {
      name: objectName,
      namespace: text().pipe(nameSchema).optional(),
      labels: textMap.optional(),
      annotations: textMap.pipe(z.object({ [TARGET_ANNOTATION]: dottedNameSchema.optional() })).optional(),
      finalizers: z.array(text(), { error: 'must be a list' }).optional(),
      ownerReferences: z.array(z.object({}), { error: 'must be a list' }).optional(),
    },
    { error: 'must be a map that holds a name' },
  ),
});
