-- The queue. An entry is a place, a number of 6 bytes and a body:
--
--   place   the host and a zero byte, then 8 bytes for the priority and 4 for the depth
--   body    the ID of 16 bytes, a byte that is 1 if a response is stored, a byte for the number of workers in a row
--           that have died with it, and then what only workers read
--
-- So the order of their bytes is host by host, and within a host the order in which to lease them.

local function hostOf(entry)
  return getHost(entry:sub(1, entry:find('\0', 1, true) - 1))
end

local function depthOf(h, entry) return (struct.unpack('>I4', entry, #h.name + 10)) end
local function numberOf(h, entry) return entry:sub(#h.name + 14, #h.name + 19) end
local function bodyOf(entry) return entry:find('\0', 1, true) + 19 end -- where it begins
local function idOf(body) return body:sub(1, 16) end
local function hasResponse(body) return body:byte(17) == 1 end

local function newNumber()
  job.added = job.added + 1
  return struct.pack('>I6', job.added)
end

-- countOut counts the entries that hold back deeper ones: those that are leased or wait to be tried again.
local function countOut(h, entry, n)
  if job.levels then
    local depth = depthOf(h, entry)
    n = (h.out[depth] or 0) + n
    h.out = put(h.out, depth, n > 0 and n or nil)
  end
end

local joining = {} -- for QUEUE, which is brought up to date before it is read

local function enqueue(h, entry)
  append(joining, '0', entry)
  h.queued = h.queued + 1
end

local function saveQueue()
  callAll('ZADD', QUEUE, joining)
  joining = {}
end

local function addNew(place, delay, body)
  local entry = place .. newNumber() .. body
  job.pending = job.pending + 1
  if delay > 0 then
    call('ZADD', DELAYED, now + delay, 'n' .. entry)
  else
    enqueue(hostOf(place), entry)
  end
end

local function requeue(h, entry, delay)
  if delay > 0 then
    call('ZADD', DELAYED, now + delay, 'r' .. entry)
    countOut(h, entry, 1)
  else
    enqueue(h, entry)
  end
end

-- endDelays queues delayed entries whose time has come: a bounded number, so that no exchange takes long.
local function endDelays()
  local members = call('ZRANGEBYSCORE', DELAYED, '0', nowText, 'LIMIT', '0', '1000')
  for _, member in ipairs(members) do
    local entry = member:sub(2)
    local h = hostOf(entry)
    enqueue(h, entry)
    if member:sub(1, 1) == 'r' then
      countOut(h, entry, -1)
    end
  end
  if #members > 0 then
    call('ZREMRANGEBYRANK', DELAYED, 0, #members - 1)
  end
end

-- push adds the entries whose IDs are new, and returns a 1 for each of those and a 0 for each other.
function ops.push()
  local n = number()
  local ids, new, verdicts = column(n, 4, 1), {}, {}
  local seen = callAll('SMISMEMBER', SEEN, ids)
  for i = 1, n do
    local id, place, delay, body = text(), text(), text(), text()
    verdicts[i] = (seen[i] == 1 or new[id]) and 0 or 1
    if verdicts[i] == 1 then
      new[#new + 1], new[id] = id, true
      addNew(place, tonumber(delay), body)
    end
  end
  callAll('SADD', SEEN, new)
  return verdicts
end

-- arrive adds an entry that a redirect has sent from another partition, once for each move.
function ops.arrive()
  local move, place, delay, body, response = text(), text(), number(), text(), text()
  if call('SADD', SEEN, move) == 1 then
    addNew(place, delay, body)
    if response ~= '' then
      call('HSET', RESPONSES, idOf(body), response)
    end
  end
end

-- keep stores the copy of an operation that has gone to another partition. See copies.go.
function ops.keep()
  call('XADD', COPIES, '*', 'op', text())
  job.copies = job.copies + 1
end

-- copies returns the oldest copies that have been kept for the given time, as XRANGE does.
function ops.copies()
  local age = number()
  return call('XRANGE', COPIES, '-', age > 0 and integer((wallClock - age) / 1e3) or '+', 'COUNT', text())
end

function ops.discard()
  call('XDEL', COPIES, text())
  job.copies = call('XLEN', COPIES)
end

function ops.claim()
  local id, claimant = text(), text()
  if call('SADD', SEEN, id) == 1 then
    call('HSET', CLAIMS, id, claimant)
  end
  return call('HGET', CLAIMS, id) == claimant and 1 or 0
end
