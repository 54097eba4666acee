import { chmodSync } from 'node:fs';
import { build } from 'esbuild';

// KubeConfig imports every generated API class and node-fetch, 1.2 MB in all, for methods that we never call.
const withoutApiClients = {
  name: 'without-api-clients',
  setup(bundler) {
    bundler.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ path, importer }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path, namespace: 'omitted' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'omitted' }, () => ({
      contents: `function omitted() { throw new Error("the bundle omits the library's API clients: see scripts/build.mjs"); }
        export { omitted as createConfiguration, omitted as ServerConfiguration, omitted as Headers };`,
    }));
  },
};

await build({
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/nodereload.js',
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  // The CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "#!/usr/bin/env node\nimport { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
  },
  plugins: [withoutApiClients],
  logLevel: 'warning',
});
// kubectl runs a plugin only if it is executable.
chmodSync('dist/nodereload.js', 0o755);
