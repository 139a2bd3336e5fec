// What the bundler gives. See scripts/bundle-console.mjs.
declare module '*.css';

declare module '*.svg' {
  const address: string;
  export default address;
}

declare const DIFF_WORKER_ADDRESS: string;
