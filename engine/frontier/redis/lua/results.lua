-- Results. A lease is its mark in LEASES, so a result whose mark is gone changes nothing: that is the fence.

local counts = {} -- to add to TALLY when the exchange ends

local function saveTally()
  for counter, n in pairs(counts) do
    call('HINCRBY', TALLY, counter, integer(n))
  end
end

-- eachPair calls f with each key and value of a packed map.
local function eachPair(packed, f)
  local at = 1
  while at <= #packed do
    local key, value
    key, value, at = struct.unpack('>I4c0I4c0', packed, at)
    f(key, value)
  end
end

local function count(tally, sign)
  eachPair(tally, function(counter, n) counts[counter] = (counts[counter] or 0) + sign * n end)
end

-- setState takes a value that begins with 1 if it outlives the run, and with 0 if not. If that is all, it deletes.
local function setState(key, value)
  local hash = value:sub(1, 1) == '1' and SAVED or STATE
  if #value == 1 then
    call('HDEL', hash, key)
  else
    call('HSET', hash, key, value:sub(2))
  end
end

-- apply takes a step of a leased entry, and returns the entry if it stays leased. The response is empty if there is
-- none or it is stored already.
local function apply(entry, step, place, delay, body, response)
  local bodyAt = bodyOf(entry)
  if response ~= '' then
    call('HSET', RESPONSES, idOf(body), response)
  elseif entry:byte(bodyAt + 16) == 1 and not hasResponse(body) then
    call('HDEL', RESPONSES, entry:sub(bodyAt, bodyAt + 15))
  end
  if step == 'advance' then
    return entry:sub(1, bodyAt - 1) .. body
  elseif step == 'orphan' then
    return addOrphan(entry:sub(1, bodyAt - 1) .. body, now + delay)
  end

  if job.levels then
    countOut(hostOf(entry), entry, -1)
  end
  if step == 'requeue' then
    local from, to = hostOf(entry), hostOf(place)
    requeue(to, place .. (from == to and numberOf(from, entry) or newNumber()) .. body, delay)
    return
  end
  job.pending = job.pending - 1
  if step == 'fail' then
    call('HSET', FAILED, idOf(body), body)
  end
end

-- settle records results, and returns a 1 for each that counted and a 0 for each whose lease was lost. A result is a
-- mark, a tally, a change, which is empty for a request that is done and has saved nothing, and a message or nothing.
-- The sum of the tallies comes last, so that one of them is read only to take it out again.
function ops.settle()
  local n = number()
  local marks = column(n, 4, 1)
  local entries, leases, counted, ended, messages = callAll('HMGET', LEASES, marks), {}, {}, {}, {}
  for i, mark in ipairs(marks) do
    leases[mark] = entries[i]
  end
  for i = 1, n do
    local mark, tally, change, message = text(), text(), text(), text()
    local step, place, delay, body, response, state = 'done', '', 0, '', '', ''
    if change ~= '' then
      step, place, delay, body, response, state = struct.unpack('>I4c0I4c0I4c0I4c0I4c0I4c0', change)
    end
    counted[i] = leases[mark] and 1 or 0
    if leases[mark] then
      leases[mark] = apply(leases[mark], step, place, tonumber(delay), body, response)
      eachPair(state, setState)
      if message ~= '' then
        append(messages, mark, message)
        job.pending = job.pending + 1
      end
      if leases[mark] then
        call('HSET', LEASES, mark, leases[mark])
      else
        append(ended, mark)
      end
    else
      count(tally, -1)
    end
  end
  count(text(), 1)
  callAll('HDEL', LEASES, ended)
  callAll('HSET', OUTBOX, messages)
  return counted
end

-- depart ends the lease of a request that has arrived in another partition.
function ops.depart()
  local mark = text()
  local entry = call('HGET', LEASES, mark)
  if entry then
    apply(entry, 'done', '', 0, '', '')
    call('HDEL', LEASES, mark)
  end
end

function ops.save()
  eachPair(text(), setState)
end

function ops.count()
  count(text(), 1)
end

-- retry queues failed requests again, and returns a 1 for each that was still among the failed.
function ops.retry()
  local queued = {}
  for i = 1, number() do
    local place, body, counter = text(), text(), text()
    queued[i] = call('HDEL', FAILED, idOf(body))
    if queued[i] == 1 then
      addNew(place, 0, body)
      counts[counter] = (counts[counter] or 0) - 1
    end
  end
  return queued
end
