// Small manifests, each with just enough to be valid.
export const configMap = (name: string, data: object = { colour: 'green' }, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});

export const podTemplate = (container: object = {}, pod: object = {}) => ({
  metadata: { labels: { role: 'api' } },
  spec: { containers: [{ name: 'api', image: 'registry.test/api:1', ...container }], ...pod },
});

export const deployment = (spec: object = {}, container: object = {}, pod: object = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'api' },
  spec: { selector: { matchLabels: { role: 'api' } }, template: podTemplate(container, pod), ...spec },
});

export const service = (spec: object = {}, name = 'api') => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { selector: { role: 'api' }, ports: [{ name: 'web', port: 8443 }], ...spec },
});

export const job = (image: string, spec: object = {}, annotations?: object) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'seed', annotations },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'seed', image }] } }, ...spec },
});

export const version = (name: string, properties: object, more: object = {}) => ({
  name,
  served: true,
  storage: true,
  schema: { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } },
  ...more,
});

/** The kind `Widget`, in a group of its own. */
export const widgets = (group: string, versions: object[], scope = 'Namespaced') => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `widgets.${group}` },
  spec: { group, scope, names: { kind: 'Widget', plural: 'widgets' }, versions },
});

export const widget = (apiVersion: string, spec: object, metadata: object = {}) => ({
  apiVersion,
  kind: 'Widget',
  metadata: { name: 'one', ...metadata },
  spec,
});
