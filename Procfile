web: exec env JOBCARD_HOST="${JOBCARD_HOST:-0.0.0.0}" jobcard serve --role web
worker: exec jobcard serve --role worker
