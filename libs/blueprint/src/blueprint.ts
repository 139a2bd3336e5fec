export interface Blueprint {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** The ids of its resources, in dependency order. */
  ids: string[];
  /** The paths in `values` that reach a Secret. */
  secretValues: string[];
}
