// The envelope of a ResourceGraphDefinition. An unknown key is refused, since it would otherwise be ignored.
import { jsonObjectSchema, nameSchema } from '@plumbline/model';
import { z } from 'zod';

const MAX_RESOURCES = 200;

const RESERVED = new Set(
  `apiVersion context dependency dependencies each externalRef externalRefs externalReference externalReferences graph
   instance item items kind kro metadata namespace object resource resources resourcegraphdefinition
   resourceGraphDefinition root runtime schema self serviceAccountName spec status this variables vars version
   as break const continue else false for function if import in let loop null package return true var void while`.split(
    /\s+/,
  ),
);

const identifier = z
  .string()
  .regex(/^[a-z][a-zA-Z0-9]{0,99}$/, 'must be a lower-case letter, then letters and digits')
  .refine((name) => !RESERVED.has(name), 'is a reserved word');

const conditions = z.array(z.string()).max(50).nullish();
const labels = z.record(z.string(), z.string());
const names = z.array(nameSchema).max(32).optional();

const selector = z.strictObject({
  matchLabels: z.union([labels, z.string()]).optional(),
  matchExpressions: z.union([z.array(jsonObjectSchema), z.string()]).optional(),
});

const externalRef = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z
    .strictObject({
      name: z.string().optional(),
      namespace: z.string().optional(),
      selector: z.union([selector, z.string()]).optional(),
    })
    .refine(({ name, selector }) => (name === undefined) !== (selector === undefined), 'give either name or selector'),
});

const resource = z
  .strictObject({
    id: identifier,
    template: jsonObjectSchema.optional(),
    externalRef: externalRef.optional(),
    readyWhen: conditions,
    includeWhen: conditions,
    forEach: z
      .array(z.record(identifier, z.string()).refine((one) => Object.keys(one).length === 1, 'must name one iterator'))
      .max(10)
      .nullish(),
  })
  .refine(({ template, externalRef }) => !template !== !externalRef, 'give either template or externalRef')
  .refine(({ forEach, externalRef }) => !(forEach?.length && externalRef), 'an externalRef takes no forEach');
export type ResourceDefinition = z.infer<typeof resource>;

const printerColumn = z.strictObject({
  name: z.string().min(1),
  type: z.enum(['string', 'integer', 'number', 'boolean', 'date']),
  jsonPath: z.string().startsWith('.'),
  description: z.string().optional(),
  format: z.string().optional(),
  priority: z.int32().optional(),
});

const schema = z.strictObject({
  kind: z
    .string()
    .regex(/^[A-Z][a-zA-Z0-9]{0,58}$/, 'must be an upper-case letter, then at most 58 letters and digits'),
  apiVersion: z.string().regex(/^v\d{1,9}((alpha|beta)\d{1,9})?$/, 'must be a bare version, such as v1 or v1alpha1'),
  group: z
    .string()
    .max(189)
    .refine(
      (group) => group.includes('.') && group.split('.').every((label) => nameSchema.safeParse(label).success),
      'must be a domain, such as example.com',
    )
    .default('kro.run'),
  scope: z.enum(['Namespaced', 'Cluster']).default('Namespaced'),
  spec: jsonObjectSchema.nullish(),
  types: jsonObjectSchema.nullish(),
  status: jsonObjectSchema.nullish(),
  additionalPrinterColumns: z.array(printerColumn).max(32).optional(),
  shortNames: names,
  categories: names,
  metadata: z.strictObject({ labels: labels.optional(), annotations: labels.optional() }).optional(),
});
export type SchemaDefinition = z.infer<typeof schema>;

export const definitionSchema = z.strictObject({
  apiVersion: z.literal('kro.run/v1alpha1'),
  kind: z.literal('ResourceGraphDefinition'),
  // What `kubectl get -o yaml` adds means nothing here.
  metadata: z.unknown().optional(),
  status: z.unknown().optional(),
  spec: z.strictObject({ schema, resources: z.array(resource).max(MAX_RESOURCES).nullish() }),
});
