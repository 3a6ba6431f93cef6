web: JOBCARD_HOST=${JOBCARD_HOST:-0.0.0.0} jobcard serve --role web
worker: jobcard serve --role worker
