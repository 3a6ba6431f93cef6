-- For wrk. Posts the signed payloads of a file in turn, each time under a new delivery id.
local tails, sent, prefix = {}, 0, ""

function init(arguments)
  prefix = "POST " .. wrk.path .. " HTTP/1.1\r\nHost: 127.0.0.1\r\nX-GitHub-Event: issues\r\n"
    .. "Content-Type: application/json\r\nX-GitHub-Delivery: " .. arguments[2] .. "-"
  for line in io.lines(arguments[1]) do
    local signature, body = line:match("(%S+) (.*)")
    tails[#tails + 1] = "\r\nX-Hub-Signature-256: " .. signature
      .. "\r\nContent-Length: " .. #body .. "\r\n\r\n" .. body
  end
end

function request()
  sent = sent + 1
  return prefix .. sent .. tails[sent % #tails + 1]
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration / 1e6, failed, os.clock())
end
