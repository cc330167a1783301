-- The frontier on Redis. One call is one atomic commit: a JSON request in, a JSON reply out.
-- The rules for entries are those of ledger.py, and one contract test holds the two together.

local META, ENTRIES, QUEUE, OUTSIDE, EDGES, STATES, LEASES, ITEMS, FACTS, FACT_SET, COUNTS,
      HOSTS, PAUSES, WORKERS, REPLIES, IDLE, OWNED, OWNERS, FREE, RECENT, ASKED, NEWS, IDENTITIES = unpack(KEYS)

local call, request = redis.call, cjson.decode(ARGV[1])
local time = call('TIME')
local now = time[1] + time[2] / 1e6
local me = request.worker
local reply = {}

local ORDER, URL, HOST, DEPTH, SOURCE, STATE, ATTEMPT, RANK, TARGET = 1, 2, 3, 4, 5, 6, 7, 8, 9
local WAITING = {queued = true, started = true}
local SET_ASIDE = {
  ['skip:nofollow'] = true, ['skip:depth'] = true, ['skip:scope'] = true, ['skip:excluded'] = true,
  ['skip:trap'] = true,
}
local REFUSED = {['skip:robots'] = true, ['skip:purpose'] = true, ['skip:max_pages_per_host'] = true}
local LISTED, FOR_PARSE, PARTICULAR = 1, 2, 3
local SECOND_VISIT = '#again'
local MOST_HOSTS_AT_ONCE = 500

local function add(list, value)
  reply[list] = reply[list] or {}
  reply[list][#reply[list] + 1] = value
end

-- Several sorted sets hold "prefix rest" members at score 0, so that one key serves every host or worker.
local function under(set, prefix, count)
  return call('ZRANGEBYLEX', set, '[' .. prefix .. ' ', '(' .. prefix .. '!', 'LIMIT', 0, count or -1)
end

-- Entries

local loaded, changes, stocked = {}, {}, {}
local seen = request.operation == 'sync' and tonumber(call('HGET', META, 'seen') or 0)
local duplicates = 0
local max_depth = request.max_depth or math.huge

local function get(key)
  if loaded[key] == nil then
    local text = call('HGET', ENTRIES, key)
    loaded[key] = text and cjson.decode(text)
  end
  return loaded[key]
end

local function save(key, entry)
  loaded[key] = entry
  call('HSET', ENTRIES, key, cjson.encode(entry))
end

local function place_in_queue(key, entry)
  local started = entry[ATTEMPT] ~= '' and 0 or 1
  return string.format('%s %d%010.0f%011.0f%s', entry[HOST], started, entry[RANK], entry[ORDER], key)
end

local function has_work(host)
  return #under(QUEUE, host, 1) > 0
end

local function is_skip(state)
  return state and state:sub(1, 5) == 'skip:'
end

local function set(key, entry, state, former)
  if former then changes[former] = (changes[former] or 0) - 1 end
  changes[state] = (changes[state] or 0) + 1
  if former == 'leased' then call('HDEL', LEASES, key) end
  if former == 'skip:scope' then call('ZREM', OUTSIDE, entry[HOST] .. ' ' .. key) end
  entry[STATE] = state
  save(key, entry)
  if WAITING[state] then
    call('ZADD', QUEUE, 0, place_in_queue(key, entry))
    if not stocked[entry[HOST]] then stocked[#stocked + 1], stocked[entry[HOST]] = entry[HOST], true end
  elseif state == 'skip:scope' then
    call('ZADD', OUTSIDE, 0, entry[HOST] .. ' ' .. key)
  end
  if is_skip(state) and not is_skip(former) then add('skipped', {key, entry}) end
end

local function waiting_state(entry)
  if entry[ATTEMPT] ~= '' then return 'started' end
  return entry[DEPTH] > max_depth and 'skip:depth' or 'queued'
end

local function queue(key, entry)
  set(key, entry, waiting_state(entry), entry[STATE])
end

local function edges_of(key)
  return cjson.decode(call('HGET', EDGES, key) or '[]')
end

local function lower(todo)
  local position = 1
  while todo[position] do
    local key, depth = unpack(todo[position])
    local entry = get(key)
    if entry and entry[DEPTH] > depth and entry[STATE] ~= 'skip:nofollow' then
      entry[DEPTH] = depth
      if entry[STATE] == 'skip:depth' then queue(key, entry) else save(key, entry) end
      if entry[STATE] == 'leased' or entry[STATE] == 'hop' then add('lowered', {key, depth}) end
      for _, edge in ipairs(edges_of(key)) do todo[#todo + 1] = {edge[1], depth + edge[2]} end
    end
    position = position + 1
  end
end

-- A source is a JSON list that begins with its kind, and ends with its role unless that is plain.
local function role_of(entry)
  return tonumber(entry[SOURCE]:match('^,(%d)%]', -3)) or 0
end

local function may_be_overtaken(entry)
  return role_of(entry) == LISTED or entry[SOURCE]:sub(1, 10) == '["sitemap"'
end

local function overtakes(one, other)
  return may_be_overtaken(other) and not may_be_overtaken(one) and one[STATE] ~= 'skip:nofollow'
end

local function can_yield(old, offered)
  return role_of(old) == LISTED
    and (old[STATE] == 'queued' or SET_ASIDE[old[STATE]] or (is_skip(old[STATE]) and offered ~= 'hop'))
end

local function replace(key, old, new, state)
  if old[STATE] == 'queued' then call('ZREM', QUEUE, place_in_queue(key, old)) end
  new[ORDER], new[DEPTH] = old[ORDER], math.min(new[DEPTH], old[DEPTH])
  set(key, new, state == 'queued' and waiting_state(new) or state, old[STATE])
  return new[STATE] == 'queued'
end

local function offer(key, new, is_counted, is_ahead)
  local old, state = get(key), new[STATE]
  if state == 'refetch' then
    state = 'queued'
    if old and not SET_ASIDE[old[STATE]] then key, old = string.format('%s#%.0f', key, seen), false end
  end
  if old and overtakes(new, old) then
    local is_particular, yields = role_of(new) == PARTICULAR and state == 'queued', can_yield(old, state)
    if is_particular and (get(key .. SECOND_VISIT) or not (yields or SET_ASIDE[old[STATE]])) then
      key, new[DEPTH] = key .. SECOND_VISIT, math.min(new[DEPTH], old[DEPTH])
      old = get(key)
    elseif yields then
      return replace(key, old, new, (state == 'queued' or state == 'hop') and state or old[STATE])
    end
  elseif old and state == 'queued' and SET_ASIDE[old[STATE]] and overtakes(old, new) then
    new[URL], new[SOURCE], new[RANK] = old[URL], old[SOURCE], old[RANK]
  end
  local was_nofollow = old and old[STATE] == 'skip:nofollow'
  local is_promoted = old and new[SOURCE]:sub(1, 7) == '["seed"' and old[SOURCE]:sub(1, 7) == '["link"'
  if not old then
    seen = seen + 1
    new[ORDER] = seen
  elseif (was_nofollow and state ~= 'skip:nofollow')
      or (SET_ASIDE[old[STATE]] and (state == 'queued' or state == 'hop'))
      or (is_promoted and REFUSED[old[STATE]]) then
    new[ORDER] = old[ORDER]
    if not was_nofollow then new[DEPTH] = math.min(new[DEPTH], old[DEPTH]) end
  else
    local dropped = role_of(new)
    if is_ahead and old[STATE] ~= 'landed' and old[SOURCE] == new[SOURCE] then is_counted = false end
    if is_promoted and old[STATE] == 'queued' and old[RANK] == new[RANK] then
      dropped, is_counted = role_of(old), true
      old[SOURCE] = new[SOURCE]
      save(key, old)
    end
    if is_counted and state == 'queued' and dropped >= FOR_PARSE then duplicates = duplicates + 1 end
    if state ~= 'skip:nofollow' and new[DEPTH] < old[DEPTH] then lower({{key, new[DEPTH]}}) end
    return false
  end
  set(key, new, state == 'queued' and waiting_state(new) or state, old and old[STATE])
  return new[STATE] == 'queued'
end

local function link(key, edges, depth_used)
  local entry = #edges > 0 and get(key)
  if not entry then return end
  local all, shorter = edges_of(key), {}
  for n, edge in ipairs(edges) do all[#all + 1], shorter[n] = edge, {edge[1], entry[DEPTH] + edge[2]} end
  call('HSET', EDGES, key, cjson.encode(all))
  if entry[DEPTH] < depth_used then lower(shorter) end
end

local function move(key, host, attempt, target, release, hop, hop_from)
  local entry = get(key)
  entry[HOST], entry[ATTEMPT], entry[TARGET] = host, attempt, target
  if hop then
    local depth_used = hop[2][DEPTH]
    offer(hop[1], hop[2])
    if request.max_depth then link(hop_from, {{hop[1], 0}}, depth_used) end
  end
  if release then queue(key, entry) else save(key, entry) end
end

-- An item with an identity that has been seen never enters the log. An identity maps to its item's number, from 1.
local items_offered = 0
local function log_item(item, lines)
  local identities, is_seen = {}, false
  for identity in string.gmatch(lines or '', '[^\n]+') do
    identities[#identities + 1] = identity
    if call('HGET', IDENTITIES, identity) then is_seen = true end
  end
  if is_seen then
    add('dropped_items', items_offered)
    call('HINCRBY', COUNTS, 'duplicate_items', 1)
  else
    call('RPUSH', ITEMS, item)
    for _, identity in ipairs(identities) do
      call('HSET', IDENTITIES, identity, call('LLEN', ITEMS))
      call('HINCRBY', META, 'identities', 1)
    end
  end
  items_offered = items_offered + 1
end

local function finish(key, state, at, depth, at_state, links, edges, items, known_duplicates, identities)
  local entry = get(key)
  entry[ATTEMPT], entry[TARGET] = '', ''
  set(key, entry, state, 'leased')
  local hop = at_state and get(at)
  if hop and hop[STATE] == 'hop' then
    if at_state == 'landed' then hop[TARGET] = key end
    set(at, hop, at_state, 'hop')
  end
  for _, new in ipairs(links) do offer(new[1], new[2], true) end
  link(at, edges, depth)
  for n, item in ipairs(items) do log_item(item, identities[n]) end
  duplicates = duplicates + known_duplicates
end

local function count_states()
  for state, change in pairs(changes) do
    if change ~= 0 then call('HINCRBY', STATES, state, change) end
  end
  changes = {}
  return call('HGETALL', STATES)
end

local function spare_pages()
  local spare, states = request.max_pages, count_states()
  for n = 1, #states, 2 do
    local kind = states[n]:match('^%a+')
    if kind == 'status' or kind == 'error' or kind == 'leased' or kind == 'started' then
      spare = spare - states[n + 1]
    end
  end
  return spare
end

local function is_paid(key, entry)
  local first = entry[ATTEMPT] == '' and key:sub(-#SECOND_VISIT) == SECOND_VISIT
    and get(key:sub(1, -#SECOND_VISIT - 1))
  if not first or role_of(first) ~= LISTED then return false end
  local kind = first[STATE]:match('^%a+')
  return kind == 'status' or kind == 'error' or first[ATTEMPT] ~= ''
end

local function lease(wants)
  local spare = request.max_pages and spare_pages() or math.huge
  for _, want in ipairs(wants) do
    local host, count, is_busy, has_more = want[1], want[2], want[3], false
    for n, place in ipairs(call('HGET', OWNERS, host) == me and under(QUEUE, host, count + 1) or {}) do
      local key = place:sub(#host + 24)
      local entry = get(key)
      has_more = n > count or (spare <= 0 and entry[ATTEMPT] == '')
      if has_more then break end
      if is_busy and role_of(entry) == LISTED and entry[ATTEMPT] == '' then
        add('held_back', host)
        break
      end
      is_busy = is_busy or not may_be_overtaken(entry)
      if entry[ATTEMPT] == '' then spare = spare - 1 end
      call('ZREM', QUEUE, place)
      set(key, entry, 'leased', entry[STATE])
      call('HSET', LEASES, key, me)
      local target = entry[TARGET] ~= '' and entry[TARGET] ~= key and get(entry[TARGET])
      local ours = target and (target[STATE] == 'hop' or (target[STATE] == 'landed' and target[TARGET] == key))
      ours = ours or (target and role_of(entry) == PARTICULAR and may_be_overtaken(target))
      local depth = ours and math.min(entry[DEPTH], target[DEPTH]) or entry[DEPTH]
      add('leases', {key, entry, depth, target and not ours, is_paid(key, entry)})
    end
    add('stocked', {host, has_more})
  end
end

local function released_items()
  local logged = call('LLEN', ITEMS)
  local released = math.max(call('HGET', META, 'items') or 0, math.min(logged, request.max_items or logged))
  call('HSET', META, 'items', released)
  return released
end

-- Hosts and workers. A worker's name includes its epoch, so a lapsed one never owns anything again.

local function assign(host, worker)
  call('ZREM', FREE, host)
  call('HSET', OWNERS, host, worker)
  call('ZADD', OWNED, 0, worker .. ' ' .. host)
  call('ZADD', NEWS, 0, worker .. ' acquired ' .. host)
end

-- As HostState.take_off. It edits the text, since cjson would round numbers and turn [] into {}.
local function take_off_retried(host)
  local owed = call('HGET', META, 'retried ' .. host)
  if not owed then return end
  call('HDEL', META, 'retried ' .. host)
  local state, pages, errors = call('HGET', HOSTS, host), unpack(cjson.decode(owed))
  if not state then return end
  state = state:gsub('"pages":(%d+),"errors":(%d+)', function(had, failed)
    return string.format('"pages":%.0f,"errors":%.0f', math.max(0, had - pages), math.max(0, failed - errors))
  end)
  local first, last = state:gsub('\\.', '__'):find('"problem":"[^"]*"')
  if first and errors > 0 then state = state:sub(1, first - 1) .. '"problem":null' .. state:sub(last + 1) end
  call('HSET', HOSTS, host, state)
  return {host, pages, errors}
end

-- A holder's next commit would undo the change, so that waits until it hears of it or lets the host go.
local function note_retried(host, pages, errors)
  local owed = cjson.decode(call('HGET', META, 'retried ' .. host) or '[0,0]')
  call('HSET', META, 'retried ' .. host, cjson.encode({owed[1] + pages, owed[2] + errors}))
  local owner = call('HGET', OWNERS, host)
  if owner then call('ZADD', NEWS, 0, owner .. ' retried ' .. host) else take_off_retried(host) end
end

local function release(host, worker)
  take_off_retried(host)
  call('HDEL', OWNERS, host)
  call('ZREM', OWNED, worker .. ' ' .. host)
  local heir = call('HGET', ASKED, host)
  call('HDEL', ASKED, host)
  if heir and heir ~= worker and call('ZSCORE', WORKERS, heir) then
    assign(host, heir)
  elseif has_work(host) then
    call('ZADD', FREE, 0, host)
  end
end

local function dismiss(worker)
  if call('ZREM', WORKERS, worker) == 0 then return end
  call('HDEL', REPLIES, worker)
  call('HDEL', IDLE, worker)
  call('ZREMRANGEBYLEX', NEWS, '[' .. worker .. ' ', '(' .. worker .. '!')
  local leases = call('HGETALL', LEASES)
  for n = 1, #leases, 2 do
    if leases[n + 1] == worker then queue(leases[n], get(leases[n])) end
  end
  for _, owned in ipairs(under(OWNED, worker)) do release(owned:sub(#worker + 2), worker) end
end

local function announce_work()
  for _, host in ipairs(stocked) do
    local owner = call('HGET', OWNERS, host)
    if owner then call('ZADD', NEWS, 0, owner .. ' stocked ' .. host) else call('ZADD', FREE, 0, host) end
  end
  stocked = {}
end

local function share_hosts()
  local workers, loads = call('ZRANGE', WORKERS, 0, -1), {}
  local total = call('ZCARD', OWNED) + call('ZCARD', FREE)
  local least, most, someone_is_short = math.floor(total / #workers), math.ceil(total / #workers), false
  for _, worker in ipairs(workers) do
    loads[worker] = call('ZLEXCOUNT', OWNED, '[' .. worker .. ' ', '(' .. worker .. '!')
    someone_is_short = someone_is_short or (worker ~= me and loads[worker] < least)
  end
  local share = someone_is_short and least or most
  if loads[me] < share then
    local count = math.min(share - loads[me], MOST_HOSTS_AT_ONCE)
    for _, host in ipairs(call('ZRANGE', FREE, 0, count - 1)) do assign(host, me) end
  end
  reply.workers = #workers
  reply.surplus = math.max(0, loads[me] - (call('ZCARD', FREE) == 0 and share or most))
end

local function read_news()
  for _, news in ipairs(under(NEWS, me)) do
    call('ZREM', NEWS, news)
    local what, host = news:match('^%S+ (%S+) (.*)$')
    if call('HGET', OWNERS, host) == me then
      if what == 'asked' then add('asked', host) else add('stocked', {host, has_work(host)}) end
      if what == 'retried' then
        local taken = take_off_retried(host)
        if taken then add('retried', taken) end
      elseif what == 'acquired' then
        local pause = math.max(0, (call('HGET', PAUSES, host) or 0) - now)
        add('acquired', {host, call('HGET', HOSTS, host), pause, call('SADD', RECENT, host) == 0})
      end
    end
  end
end

local function save_hosts(hosts)
  for _, row in ipairs(hosts) do
    local host, state, pause = unpack(row)
    if call('HGET', OWNERS, host) == me then
      call('HSET', HOSTS, host, state)
      if pause > 0 then call('HSET', PAUSES, host, string.format('%.6f', now + pause + 1e-6)) end
    end
  end
end

-- The calls

local function commit()
  for _, fact in ipairs(request.facts) do
    if call('SADD', FACT_SET, fact) == 1 then call('RPUSH', FACTS, fact) end
  end
  reply.first_item = call('LLEN', ITEMS)
  local seeds = #request.offers > 0 and tonumber(call('HGET', META, 'seeds') or 0)
  for _, new in ipairs(request.offers) do
    local place = new[2][ORDER]
    add('new', offer(new[1], new[2], place == 0 or place > seeds))
    seeds = math.max(seeds, place)
  end
  if seeds then call('HSET', META, 'seeds', string.format('%.0f', seeds)) end
  for _, row in ipairs(request.moves) do move(unpack(row)) end
  for _, row in ipairs(request.finishes) do finish(unpack(row)) end
  if duplicates > 0 then call('HINCRBY', COUNTS, 'duplicates', duplicates) end
  duplicates = 0
  for _, new in ipairs(request.ahead) do offer(new[1], new[2], true, true) end
  reply.duplicates_ahead = duplicates
  for _, host in ipairs(request.rescope) do
    for _, member in ipairs(under(OUTSIDE, host)) do
      local key = member:sub(#host + 2)
      queue(key, get(key))
    end
  end
  save_hosts(request.hosts)
  for _, row in ipairs(request.counts) do call('HINCRBYFLOAT', COUNTS, row[1], row[2]) end
  for _, row in ipairs(request.cursors) do call('HSET', META, row[1], row[2]) end
  for _, row in ipairs(request.releases) do
    if call('HGET', OWNERS, row[1]) == me then
      if row[2] then call('SREM', RECENT, row[1]) end
      release(row[1], me)
    end
  end
end

local function take_work()
  for _, host in ipairs(request.needs) do
    local owner = call('HGET', OWNERS, host)
    if not owner then
      assign(host, me)
    elseif owner ~= me then
      call('HSETNX', ASKED, host, me)
      call('ZADD', NEWS, 0, owner .. ' asked ' .. host)
    end
  end
  share_hosts()
  read_news()
  local activity = reply.stocked and 'busy' or request.idle
  lease(request.wants)
  call('HSET', IDLE, me, reply.leases and 'busy' or activity)
  local activities = {}
  for _, each in ipairs(call('HVALS', IDLE)) do activities[each] = true end
  reply.all_parked = activities.parked and not activities.busy and call('ZCARD', FREE) + call('ZCARD', NEWS) == 0
end

-- Redis evicts whole keys, and does not undo a script that fails. So a loss is found before any write.
local function is_whole()
  local function number(hash, field) return tonumber(call('HGET', hash, field) or 0) end
  return call('HLEN', ENTRIES) == number(META, 'seen')
    and call('ZCARD', QUEUE) == number(STATES, 'queued') + number(STATES, 'started')
    and call('HLEN', LEASES) == number(STATES, 'leased')
    and call('LLEN', ITEMS) >= number(META, 'items')
    and call('HLEN', IDENTITIES) == number(META, 'identities')
end

local operations = {}

function operations.sync()
  if call('HGET', META, 'manifest') ~= request.manifest or not is_whole() then return {vanished = true} end
  for _, worker in ipairs(call('ZRANGEBYSCORE', WORKERS, '-inf', string.format('%.6f', now))) do dismiss(worker) end
  if request.former then dismiss(request.former) end
  reply = {}
  local last = call('HGET', REPLIES, me)
  local sequence = last and tonumber(last:match('^%d+')) or 0
  local is_repeat = sequence == request.sequence
  -- A gap in the sequence means that the worker was dismissed, or that a failover lost its commits.
  if not is_repeat and sequence + 1 ~= request.sequence then
    dismiss(me)
    announce_work()
    count_states()
    return {lapsed = true}
  end
  call('ZADD', WORKERS, string.format('%.6f', now + request.lease), me)
  if not is_repeat then commit() end
  if request.retire then dismiss(me) end
  announce_work()
  if is_repeat then
    count_states()
    return cjson.decode(last:match(' (.*)$'))
  end
  if not request.retire then take_work() end
  call('HSET', META, 'seen', string.format('%.0f', seen))
  reply.states, reply.counts, reply.items = count_states(), call('HGETALL', COUNTS), released_items()
  reply.facts = call('LRANGE', FACTS, request.facts_known, -1)
  if not request.retire then
    call('HSET', REPLIES, me, string.format('%.0f %s', request.sequence, cjson.encode(reply)))
  end
  return reply
end

function operations.open()
  local is_new = call('EXISTS', unpack(KEYS)) == 0
  if is_new and request.manifest then call('HSET', META, 'manifest', request.manifest) end
  local is_ours = call('TYPE', META).ok == 'hash'
  return {
    is_new = is_new,
    manifest = is_ours and call('HGET', META, 'manifest'),
    must_relist = is_ours and call('HGET', META, 'relist'),
    settings = is_ours and call('HGET', META, 'settings'),
    items = is_ours and tonumber(call('HGET', META, 'items') or 0),
    busy = is_ours and #call('ZRANGEBYSCORE', WORKERS, string.format('%.6f', now), '+inf') > 0,
  }
end

-- An older release could not read what this one writes, so none of its workers may be left.
function operations.upgrade()
  if not is_whole() then return {vanished = true} end
  local busy = call('HGET', META, 'manifest') ~= request.manifest
    and #call('ZRANGEBYSCORE', WORKERS, string.format('%.6f', now), '+inf') > 0
  if not busy and call('HGET', META, 'manifest') ~= request.manifest then
    call('HSET', META, 'relist', 1)
    call('HSET', META, 'manifest', request.manifest)
  end
  return {busy = busy}
end

-- The rest of an upgrade, in steps. Once any worker has finished it, entries may change, and are left alone.
function operations.relist()
  for _, row in ipairs(call('HGET', META, 'relist') and request.entries or {}) do
    local key, entry = row[1], get(row[1])
    if WAITING[entry[STATE]] then call('ZREM', QUEUE, place_in_queue(key, entry)) end
    entry[SOURCE], entry[RANK] = row[2][SOURCE], row[2][RANK]
    save(key, entry)
    if WAITING[entry[STATE]] then call('ZADD', QUEUE, 0, place_in_queue(key, entry)) end
  end
  if request.is_done then call('HDEL', META, 'relist') end
  return {done = true}
end

function operations.recover()
  if not is_whole() then return {vanished = true} end
  call('HSET', META, 'settings', request.settings)
  return {
    states = count_states(), counts = call('HGETALL', COUNTS), facts = call('LRANGE', FACTS, 0, -1),
    items = released_items(), meta = call('HGETALL', META),
  }
end

function operations.revisit()
  for _, row in ipairs(request.entries) do
    local key, former, host, counted = unpack(row)
    local entry = get(key)
    if entry[STATE] == former then
      if WAITING[former] then call('ZREM', QUEUE, place_in_queue(key, entry)) end
      entry[HOST] = host
      queue(key, entry)
      for _, totals in ipairs(counted) do note_retried(unpack(totals)) end
    end
  end
  announce_work()
  return {states = count_states()}
end

function operations.scan()
  local found = call('HSCAN', request.table == 'hosts' and HOSTS or ENTRIES, request.cursor, 'COUNT', 1000)
  return {cursor = found[1], rows = found[2]}
end

-- This and the next only read.
function operations.get()
  for _, key in ipairs(request.keys) do
    local text = call('HGET', request.table == 'hosts' and HOSTS or ENTRIES, key)
    if text then add('rows', key) add('rows', text) end
  end
  return {rows = reply.rows or {}}
end

function operations.search()
  local cursor, found = unpack(call('HSCAN', ENTRIES, request.cursor, 'MATCH', request.pattern, 'COUNT', 1000))
  for n = 1, #found, 2 do
    local state = cjson.decode(found[n + 1])[STATE]
    for _, beginning in ipairs(request.states) do
      if state:sub(1, #beginning) == beginning then add('rows', found[n]) add('rows', found[n + 1]) end
    end
  end
  return {cursor = cursor, rows = reply.rows or {}}
end

-- A few at a time, as their sizes are not known until they are read. The one that fills the room is the last.
function operations.items()
  local items, room, last = {}, request.room, request.start + request.count - 1
  for first = request.start, last, 64 do
    for _, item in ipairs(call('LRANGE', ITEMS, first, math.min(first + 63, last))) do
      items[#items + 1], room = item, room - #item
      if room <= 0 then return {items = items} end
    end
  end
  return {items = items}
end

return cjson.encode(operations[request.operation]())
