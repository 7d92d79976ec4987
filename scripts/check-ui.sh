#!/bin/sh
# Check the page's format, and its types against the API's models. Check the agents' plugins too.
# The argument is the Python that has the package installed.
set -eu
cd "$(dirname "$0")/.."

if ! cmp -s package.json node_modules/.installed; then
    npm install --no-audit --no-fund --no-package-lock --loglevel=error
    cp package.json node_modules/.installed
fi
mkdir -p build
"${1:-.venv/bin/python}" scripts/ui_types.py >build/openapi.json
node_modules/.bin/openapi-typescript build/openapi.json --root-types \
    --root-types-no-schema-prefix --default-non-nullable=false >build/api.d.ts
# The page names the types as `Api.Agent` and so on, without an import.
echo "export as namespace Api;" >>build/api.d.ts
# openapi-typescript needs TypeScript 5 as a library. The native compiler checks far faster.
node_modules/typescript-native/bin/tsc
node_modules/typescript-native/bin/tsc --project watchers
node_modules/.bin/prettier --log-level warn --check ui "watchers/**/*.ts"
