-- What incremental runs know of pages. The workers decide by it; see incremental.go.

local PAGE = '>I8I8B' -- harvested, modified and leads; then the ID of the request that was redirected here, if any

-- meet returns two values for each ID: the depth at which the run has met it before or -1, and its record.
function ops.meet()
  local n = number()
  local ids, found, first, new = column(n, 2, 1), {}, {}, {}
  local depths, records = callAll('HMGET', MET, ids), callAll('HMGET', HISTORY, ids)
  for i = 1, n do
    local id, depth = text(), text()
    local before = depths[i] or first[id]
    if not before then
      first[id] = depth
      append(new, id, depth)
    end
    found[i] = {tonumber(before) or -1, records[i] or ''}
  end
  callAll('HSET', MET, new)
  return found
end

-- remember merges records. Only that of a visit says when the page was harvested, and by which request.
function ops.remember()
  for _ = 1, number() do
    local id, visited, record = text(), text() == '1', text()
    local old = call('HGET', HISTORY, id) or struct.pack(PAGE, 0, 0, 0)
    local _, oldModified, oldLeads = struct.unpack(PAGE, old)
    local _, modified, leads = struct.unpack(PAGE, record)
    local visit = visited and record or old
    local harvested, _, _, owner = struct.unpack(PAGE, visit)
    record = struct.pack(PAGE, harvested, max(modified, oldModified), max(leads, oldLeads)) .. visit:sub(owner)
    if record ~= old then
      call('HSET', HISTORY, id, record)
    end
  end
end
