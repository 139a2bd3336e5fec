import { writeFileSync } from 'node:fs';
import { dashboardJson } from './dashboard';

writeFileSync('deploy/grafana/dashboards/plumbline.json', dashboardJson());
