export { Issuers, isIssuerUrl, thumbprintsOf, unverifiedClaimsOf, type Verified } from './issuers';
export { fetchWithin } from './issuer-fetch';
export { Provider, type CodeFlow, type DeviceFlow } from './provider';
