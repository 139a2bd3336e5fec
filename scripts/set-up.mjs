// Installs and builds what is missing.
import './install.mjs';

// A static import would be resolved before the packages that it needs are installed.
await import('./build.mjs');
