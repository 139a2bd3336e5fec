import type { Expression, ValueShape } from '@plumbline/cel';
import type { Json } from '@plumbline/model';
import type { RE2JS } from 're2js';

/** The markers that OpenAPI has under the same name. */
export interface Keywords {
  description?: string;
  default?: Json;
  enum?: (string | number)[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
}

/** One field of a blueprint's values. An object with neither `fields` nor `values` takes anything. */
export interface Schema extends ValueShape {
  keywords: Keywords;
  items?: Schema;
  fields?: ReadonlyMap<string, Schema>;
  values?: Schema;
  required?: boolean;
  immutable?: boolean;
  pattern?: RE2JS;
  listType?: string;
  listMapKeys?: string[];
  validations?: Expression[];
}
