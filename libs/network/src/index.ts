export { AddressGuard, hostOf } from './address-guard';
export { sparingResolver } from './sparing-resolver';
