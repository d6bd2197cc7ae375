"""The text that simulated scribes copy, written for this purpose.

"|" ends a variation unit. "{original/alternative/...}" lists the author's word and its replacements: an
empty string for an omission, another word, or "~" followed by another spelling.
"""

TITLE = "The Bell of Aldermere"

CHAPTERS = (
    """In the {year/~yeare/time} of the {great/long/} {flood/frost} |
    there {stood/was/lay} a {small/little/poor} {abbey/priory} |
    at the {edge/end/head} of the {marsh/~mersh/moor} of Aldermere , |
    where {twelve/seven/twenty} {brothers/monks/brethren} {lived/laboured/dwelt} |
    by {fishing/fasting/fowling} and by the {copying/making/keeping} of books . |
    They had {neither/no} {gold/goods/corn} nor {silver/~siluer/cellar} , |
    {but only/save/but} one {/great/small} {bell/~belle} , |
    which a {widow/woman/queen} had {given/left/sent} them |
    for the {soul/sake/love} of her {drowned/dead/dear} {son/~sonne/lord} . |
    {Every/Each} {evening/morning/night} they {rang/tolled/sounded} it , |
    so that {travellers/pilgrims/strangers} {lost/left/late} in the {mist/midst/dark} |
    might {find/know/keep} the {firm/farm/dry} {road/ground/way} |
    and come {safely/safe/softly} to the {gate/house/grate} . |
    And {whoever/whosoever/he who} {came/knocked/called} there |
    was given {bread/broth/meat} and a {bed/bench/blanket} by the {fire/~fyre/door} , |
    and {no one/no man/none} {asked/demanded/knew} his {name/nation/need} . |
    The {keeper/ringer/warden} of the {bell/tower/well} |
    was {an old/a blind/a bold} {man/monk/brother} called {Osric/Oswin/~Osrick} , |
    who had {not/never} {missed/failed/passed} {an evening/a day/an hour} |
    in {forty/fourteen/fifty} {winters/years/summers} . |
    He {used to/would/was wont to} {say/pray/tell them} |
    that the bell {knew/saw/drew} the {weather/water/winter} |
    {better/sooner/later} than {any/every/the} {shepherd/sailor/~shepheard} , |
    and the {younger/other/young} brothers {laughed/smiled/wondered} at him , |
    {though/but/and} {never/not/ever} {unkindly/openly/unwisely} .""",
    """Now it {happened/befell/appeared} in {that/the same/the next} {autumn/season/harvest} |
    that the {rain/rains/snow} {fell/came down/failed} for {thirty/three/forty} days , |
    and the {river/~riuer/sea} {rose/ran/roared} over its {banks/bounds/bridges} |
    and {covered/drowned/devoured} the {fields/folds/meadows} . |
    The {people/poor/folk} of the {village/valley/town} {fled/came/fared} to the abbey |
    with their {children/chickens/kindred} and their {cattle/chattels/kettles} , |
    and the {abbot/prior/~abbat} {lodged/laid/locked} them in the {church/choir/cloister} . |
    On the {last/third/next} {night/day/eve} |
    a {great/strong/grim} {wind/wave/storm} came out of the {north/west/night} |
    and {struck/shook/broke} the {tower/~towre/timber} , |
    and the {beam/bar/rope} that {held/bore/had} the bell |
    {broke/burst/bent} in {two/twain/the middle} . |
    The bell {fell/rolled/fled} {through/from/over} the {roof/loft/wall} |
    and {sank/was lost/sang} in the {black/bleak/deep} {water/mire/mere} , |
    and {no one/no man/none} {saw/knew/said} {where/whither/when} . |
    When {morning/day/mourning} {came/dawned/was come} |
    the brothers {searched/sought/reached} with {poles/boats/ropes} and {nets/hooks/lights} , |
    but they {found/drew up/caught} {nothing/naught/no thing} |
    {except/but/save} {reeds/weeds/roots} and {eels/shells/stones} . |
    Then Osric {sat/lay/knelt} {down/alone/} on the {steps/stones/stairs} |
    and {wept/slept/mourned} {like/as} a {child/widow/~childe} , |
    {saying/crying/praying} : {Who/What/And who} will {call/lead/bring} them {home/in/hither} now ? |
    And {for/during/after} {many/nine/some} {days/weeks/nights} |
    he would {neither/not} {eat/sleep/rest} |
    nor {speak/talk/look} to {anyone/any man/his brothers} .""",
    """There was {in/at/near} the {kitchen/garden/abbey} |
    a {girl/maid/child} {named/called} {Edith/Edyth of the ferry/Judith} , |
    whose {father/mother/brother} the {flood/water/fever} had {taken/carried off/forsaken} . |
    She {brought/bore/bought} the old man his {supper/soup/cup} |
    and {said/spoke/cried} {to him/softly/} : |
    {Father/Master/Brother} , {why/wherefore/how long} do you {grieve/weep/grumble} ? |
    Was it the {bronze/brass/bell} that {pitied/guided/loved} the {lost/least/poor} , |
    or the {hand/man/heart} that {pulled/held/drew} the {rope/cord/robe} ? |
    He {gave/made/had} her no {answer/word/thanks} , |
    but that {same/very/} {evening/night/hour} |
    he {climbed/went up/claimed} the {broken/ruined/bare} {tower/stair/wall} |
    with {an iron/a copper/an old} {pot/pan/plate} and a {ladle/hammer/candle} , |
    and {beat/struck/bent} upon it |
    {until/till/while} the {stars/moon/storks} {came out/rose/went down} . |
    The {sound/noise/song} was {so/very/} {harsh/hoarse/hard} |
    that the {herons/hens/crows} {left/fled/lost} the {marsh/moor/roof} , |
    and the {cook/cellarer/clerk} {complained/came/appealed} to the {abbot/prior/chapter} . |
    But {at/about/before} {midnight/matins/moonrise} |
    there {came/rode/ran} to the {gate/door/abbey} |
    a {merchant/minstrel/servant} with {two/ten/his} {mules/horses/men} , |
    {wet/white/wearied} to the {neck/knees/skin} , |
    who had {wandered/wondered/waded} {since/from/until} {noon/dawn/none} |
    and had {given/yielded/offered} {himself/his soul/all} up for {dead/lost/dread} . |
    He {swore/said/saw} that he had {never/not/nowhere} {heard/known/had} |
    {sweeter/better/stranger} {music/singing/~musick} in {all/} his {life/days/land} .""",
    """{When/After/As soon as} he had {heard/learned/read} the {whole/sad/} {story/matter/sorrow} |
    the merchant {opened/emptied/offered} his {purse/pack/chest} |
    and {laid/left/paid} {six/seven/sixty} {marks/pounds/pence} on the {table/altar/board} , |
    {bidding/begging/binding} them {buy/cast/bring} a {new/greater/true} bell . |
    The {abbot/prior/old abbot} {called/gathered/counselled} the {brothers/brethren/others} together , |
    and they {disputed/debated/despaired} {long/all day/loudly} about it . |
    {Some/Many/The elder} {said/held/saw} that the {money/gift/silver} |
    {belonged/was owed/was given} to {God/the church/the bell} |
    and {must/should/might} be {spent/used/sent} as the {giver/guest/merchant} {wished/willed/asked} . |
    {Others/The rest/The younger} {said/answered/feared} that the {village/people/valley} |
    had no {seed/corn/feed} for the {spring/sowing/summer} , |
    and that the {hungry/dead/angry} {cannot/do not/will not} {eat/hear/heat} {bronze/bells/brass} . |
    At {last/length/least} they {asked/called/sent for} Osric , |
    {thinking/knowing/hoping} that he would {speak/plead/stand} for the {bell/tower/gift} . |
    He {stood/rose/stayed} {up/forth/} {slowly/humbly/lowly} and said : |
    I have {loved/served/lost} that {voice/bell/noise} |
    {more/better/longer} than my {own/} {life/soul/sight} , |
    and I {hear/bear/heard} it {still/yet/always} in my {sleep/dreams/cell} . |
    But the {pot/pan/kettle} is {loud/good/sound} {enough/enough for me/and whole} , |
    and my {arm/hand/heart} is not {yet/so/} {tired/weary/tried} . |
    {Buy/Bring/Give them} {barley/wheat/bread} . |
    {So/Then/And so} they {sent/went/rowed} to the {market/city/mill} |
    and {bought/brought/begged} {ninety/nineteen/nine} {sacks/bushels/loads} , |
    and {shared/divided/stored} them {among/between/with} the {households/houses/husbandmen} , |
    {keeping/leaving/taking} {nothing/none/little} for {themselves/the abbey/their table} .""",
    """{Three/Seven/Thirteen} {years/winters/harvests} {passed/went by/were past} , |
    and there {came/followed/was} a {summer/season/year} so {dry/hot/dire} |
    that the {wells/walls/springs} {failed/fell/were empty} |
    and the {marsh/mere/mud} {cracked/shrank/baked} like {a plate/a pot/old leather} . |
    {One/On a/That} {day/morning/Sunday} Edith was {driving/leading/drawing} the {geese/goats/sheep} |
    {across/over/along} the {bed/bottom/head} of the {old/cold/} {pool/pond/channel} , |
    when she {struck/hurt/stuck} her {foot/heel/staff} |
    {against/upon/on} {something/a thing/a stone} {hard/round/hid} , |
    and it {answered/sang to/startled} her with a {low/long/loud} {note/voice/moan} . |
    She {ran/went/turned} {at once/back/quickly} to the {village/abbey/fields} , |
    and {all/many of/} the {people/men/neighbours} came {out/running/forth} |
    with {spades/spears/shovels} and {ropes/rods/chains} and {oxen/axes/horses} . |
    They {dug/laboured/drew} from {dawn/morning/noon} to {dusk/dark/vespers} , |
    and would {take/ask/have} no {wages/reward/water} , |
    {for/because/since} they {remembered/had eaten/numbered} the {barley/bread/bounty} . |
    The bell {lay/stood/was} {mouth/face/north} {upward/downward/open} in the {clay/mud/peat} , |
    {green/grey/grown over} as a {leek/leaf/lake} |
    but {whole/holy/sound} and without {crack/flaw/lack} , |
    and a {wren/hen/lark} had {built/made/left} her {nest/rest/house} {beside/inside/behind} it . |
    They {washed/watched/scoured} it with {sand/wine/salt} and {vinegar/ashes/water} |
    and {drew/dragged/bore} it {home/back/up} on a {sledge/cart/hedge} , |
    the {children/women/choir} {going/singing/dancing} {before/behind/beside} , |
    and {hung/set/rang} it on a {new/strong/hewn} {beam/frame/yoke} of {oak/ash/elm} |
    on the {eve/feast/day} of Saint {Michael/Martin/Matthew} , |
    with {great/much/all} {joy/labour/rejoicing} .""",
    """By {then/that time/now} Osric was {very/grown/} {weak/sick/meek} |
    and {could/would/did} not {leave/rise from/lift} his {bed/cell/head} . |
    They {opened/unbarred/broke} the {window/shutter/door} |
    {so that/that/until} he {might/could/should} {hear/listen/be near} , |
    and Edith {herself/alone/} {took/pulled/shook} the {rope/cord/bell} . |
    He {listened/lay still/hearkened} to the {end/last stroke/sound} , |
    and {then/after/} he {smiled/sighed/signed himself} and said : |
    It is {a little/somewhat/a tittle} {flat/faint/false} , |
    but it will {serve/do/save} . |
    He {died/departed/slept} {before/at/after} the {first/next/} {snow/frost/Sunday} |
    and was {buried/laid/borne} at the {foot/door/root} of the {tower/altar/yew} . |
    The {pot/pan/old pot} {hangs/is kept/stands} {there/in the church/here} to this {day/hour/time} , |
    and {once/twice/on one night} in {the/every/each} {year/winter/Lent} |
    the {youngest/eldest/least} of the {brothers/novices/house} {beats/strikes/bears} it , |
    {lest/for fear that/unless} they {should/ever/} {forget/forgo/grow proud} . |
    I {had/heard/read} {these things/this tale/all this} from Edith |
    {when/while/since} she was {old/very old/abbess} , |
    and I have {set/written/put} them {down/out/here} |
    {as/just as/even as} she {told/taught/showed} them , |
    {adding/hiding/altering} {nothing/no word/little} of my {own/own wit/making} . |
    {You/Thou/All you} who {copy/read/carry} this {book/little book/work} , |
    {compare/correct/compile} it {carefully/diligently/faithfully} with your {exemplar/example/original} , |
    and {where/if/when} you {find/see/fear} a {fault/blot/fall} |
    {mend/amend/mind} it {gently/quickly/gladly} , |
    and {pray/say a prayer/plead} for the {scribe/writer/sinner} .""",
)
