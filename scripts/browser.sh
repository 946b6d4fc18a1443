#!/bin/bash
# Lints the report's script and tests its page in headless Chromium. Takes the built command.
# PICTURE=docs/report.png also renews the README's picture.
set -euo pipefail
BINARY=$(realpath "${1:?usage: scripts/browser.sh BINARY}")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
command -v npm >/dev/null || need_debian nodejs npm
command -v chromium >/dev/null || need_debian chromium
CHROMIUM=$(command -v chromium)
export BINARY CHROMIUM

npm ci --prefix scripts/browser --silent --no-audit --no-fund --prefer-offline
PATH=$PWD/scripts/browser/node_modules/.bin:$PATH
eslint --config scripts/browser/eslint.config.js src/predict/render/page scripts/browser/*.js
tsc --project scripts/browser
node --test scripts/browser/*.test.js
if [[ -n ${PICTURE:-} ]]; then node scripts/browser/screenshot.js; fi
