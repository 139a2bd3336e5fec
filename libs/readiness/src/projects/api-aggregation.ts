// The API server sets Available on every APIService, a local one too.
import { allTrue } from '../clauses';
import type { Project } from '../rule';

export const API_AGGREGATION: Project = {
  name: 'API aggregation',
  rules: [{ kinds: ['APIService.apiregistration.k8s.io'], ...allTrue('Available') }],
};
