// What the real helm and kustomize write gives the objects that kubectl makes of it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { program, run, scratchDir, startWorld, type World } from './support';

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: site
  creationTimestamp: null
spec:
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec:
      automountServiceAccountToken: off
      containers:
      - name: site
        image: example.test/site:1
        args: [
          "--greeting=$(GREETING)",
        ]
        resources: {requests: {cpu: 0.25}}
      volumes:
      - {name: pages, configMap: {name: pages, defaultMode: 0440}}
`;

const CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: site\nversion: 1.0.0\n',
  'values.yaml': 'ingress: false\npage: "<h1>Señor ${USER}</h1>\\n---\\n{{ title }}\\n"\n',
  'templates/deployment.yaml': DEPLOYMENT,
  'templates/ingress.yaml': '# Only on request.\n{{- if .Values.ingress }}\nkind: Ingress\n{{- end }}\n',
  'templates/pages.yaml': `apiVersion: v1
kind: ConfigMap
metadata:
  name: pages
  annotations:
data:
  since: 2031-04-05
  index.html: {{ .Values.page | toYaml | indent 2 | trim }}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {user: {{ .Release.Name | quote }}}
`,
};

const KUSTOMIZATION = {
  'deployment.yaml': DEPLOYMENT.replace('off', 'false'),
  'kustomization.yaml': `resources: [deployment.yaml]
images: [{name: example.test/site, newTag: '2'}]
configMapGenerator: [{name: pages, literals: ['open=yes', 'port=0800', 'at=22:30']}]
secretGenerator: [{name: login, literals: ['key=${'k'.repeat(200)}']}]
`,
};

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

test.each([
  ['helm', ['template', 'site', '.'], CHART],
  ['kustomize', ['build', '.'], KUSTOMIZATION],
] as const)('the output of %s goes through unchanged', async (tool, args, files) => {
  const { api, cluster, workspace } = world;
  const cwd = scratchDir();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const { code, stdout, stderr } = await run(await program(tool), [...args], { cwd });
  expect([code, stderr]).toEqual([0, '']);

  const [ours, theirs] = [await cluster.namespace(), await cluster.namespace()];
  await api.compose(`${workspace}/compositions/${tool}?namespace=${ours}`, stdout);
  await cluster.kubectl(`create -n ${theirs} -f -`, { stdin: stdout });
  const objectsIn = async (namespace: string) => {
    const { items } = JSON.parse(await cluster.kubectl(`get -n ${namespace} deployments,configmaps,secrets -o json`));
    return items.map(({ metadata, ...rest }) => ({ name: metadata.name, ...rest }));
  };
  const expected = await objectsIn(theirs);
  expect(expected).toHaveLength(3);
  expect(await objectsIn(ours)).toEqual(expected);
});
