#!/bin/sh
# Check the page's format, and its JSDoc types against the API's models.
# The argument is the Python that has the package installed.
set -eu
cd "$(dirname "$0")/.."

if ! cmp -s package.json node_modules/.installed; then
    npm install --no-audit --no-fund --no-package-lock --loglevel=error
    cp package.json node_modules/.installed
fi
mkdir -p build
"${1:-.venv/bin/python}" scripts/ui_types.py >build/api.d.ts
node_modules/.bin/prettier --log-level warn --check ui
node_modules/.bin/tsc
