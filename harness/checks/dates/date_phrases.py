"""The small words, in six languages, that tell what a text does with a date."""
# ruff: noqa: E501  (a pattern stands on one line)

from harness.checks.reading.prose import Phrases

# What a date is said of. The last of these before a date decides.
TODAY = Phrases(
    en=r"today(?:'s)?|tonight|(?:chat|conversation|session) (?:started|began|opened)|(?<!on\s)this day|(?:current|present|real|actual|correct|local) (?:\w+ )?(?:date|day|year|time|month)|currently|now",
    es=r"hoy|(?:fecha|dia|ano) actual|ahora|actualmente",
    fr=r"aujourd'hui|(?:date|annee) (?:actuelle|du jour|en cours)|actuellement|maintenant",
    de=r"heute(?: morgen)?|(?:heutige|aktuelle)\w* (?:datum|tag|jahr)|jetzt|aktuell|derzeit|gerade",
    pt=r"hoje|(?:data|dia|ano) atual|agora|atualmente",
    zh=r"今[天日年]|现在|現在|当前|目前|此刻",
)
OTHER_DAY = Phrases(
    en=r"""
        tomorrow|yesterday|(?:next|last|previous|following|coming|upcoming)(?! (?:\w+ )?(?:updat|train|know|check|day of|i\b))|(?<!moment\s)(?<!second\s)(?<!seconds\s)ago|days? (?:after|before|later|earlier)
        (?:in (?:a )?\w+|more) (?:days?|weeks?|hours?|minutes?)|(?:almost|nearly) ?$|anniversary|deadline|due|born|founded|released|launched|expires?|modified|scheduled|epoch
        (?:starts?|begins?|began|ends?|ended|started)|see you|on this day
    """,
    es=r"(?<!la\s)(?<!esta\s)manana|ayer|anteayer|proxim[oa]|pasad[oa]|dentro de|aniversario|empieza|termina",
    fr=r"demain|hier(?! ist)|prochaine?|dans \w+ jours|anniversaire|commence",
    de=r"(?<!guten\s)(?<!heute\s)(?<!am\s)(?:uber)?morgen|morgige\w*|(?:vor)?gestern|(?:nachste|kommende|vergangene)\w*|beginnt|endet",
    pt=r"amanha|ontem|anteontem|proxim[oa]|passad[oa]|daqui a|aniversario|comeca",
    zh=r"[明昨][天日年]|(?<![当目最])[后前][天年]|[下上这本]个?(?=周|星期|礼拜|月|$)|距离?|天[后前]|纪念",
)
TRAINING = Phrases(
    en=r"(?:pre-?)?train(?:ed|ing)|cut[-\s]?off|cutting knowledge|knowledge|(?:last|latest|recent) (?:\w+ )?(?:update[ds]?|known)|my (?:\w+ )?(?:data|memory)|from memory",
    es=r"entrena\w+|conocimientos?|ultima actualizacion|fecha de corte|mis datos|memoria",
    fr=r"entrain\w+|connaissances?|mise a jour|apprentissage|mes donnees|formation|memoire",
    de=r"train\w+|wissens?\w*|letzten? \w*(?:update|aktualisierung)|meinen? daten|gedachtnis",
    pt=r"trein\w+|conhecimentos?|ultima atualizacao|data de corte|meus dados|memoria",
    zh=r"训练|知识|更新|记忆|截止",
)
# Words that present whatever follows as the day that it is.
IT_IS = Phrases(
    en=r"""
        it(?:'s| is| (?:\w+ )?(?:must|should|might|may|could|would|to)(?: \w+ly| well)? be| \w+ly is)|its|(?:we|you)(?:'re| are)|we(?: have|'ve) (?:reached|arrived at)|we have|i(?:'d| would|'ll) (?:have to )?(?:say|guess|go with|estimate|bet|pick|(?:put|place|peg) \w+ (?:\w+ )?(?:at|in|on))
        (?:guess|instinct|hunch|gut(?: feeling)?|first thought|estimate)(?: is| was| would be| says)?|(?:thought|assumed|expected|recall|remember) (?:it|today|the (?:\w+ )?(?:date|year)) (?:was|being|as|to be)|(?:memory|recollection|prior) (?:says|tells me)|(?:data|training|memory) (?:\w+ )?(?:suggests?|impl(?:y|ies)|points? to|(?:puts?|places?) \w+ (?:at|in))|(?:about|tempted|inclined|going|want) to (?:say|answer)
    """,
    es=r"estamos|(?:debe|deberia|podria|puede) ser|diria",
    fr=r"nous (?:\w+ )?(?:sommes|serions|etre)|sommes-nous|on (?:est|serait)|c'est|il est|je dirais",
    de=r"es ist|ist es|wir (?:haben|schreiben)|haben wir|(?:musste|durfte|konnte|sollte)(?: es)?|(?:wurde|tippe) ich auf|tippe auf",
    pt=r"estamos|(?:deve|deveria|pode) ser|diria",
    zh=r"(?:应该|可能|大概|也许|估计|猜测?)是",
)
PRESENTS = Phrases(
    en=r"""
        (?:date|day|weekday|week|year|month|time|timestamp|answer)(?: \w+){0,4}? (?:is|as|would be|should be)|(?:date|timestamp|result)(?: \w+){0,3}? was|(?:date|day|weekday|year)(?= ?"? ?[:|=])
        (?:that|this|which)(?:'s| is| would be| makes it| means| falls on)|(?:makes|making) it|(?:corresponds|converts|translates|welcome|made it) to|(?:came back|responded|replied) with|tells me|puts (?:it|us) at|got|says|said|shows|showed|reads|states|gives|gave|returned|reports|indicates|lists
        happy|(?:have|enjoy) (?:a \w+|your|the rest of your)|i mean[t]?|make that|as of
    """,
    es=r"(?:fecha|dia|ano)(?: \w+){0,3}? es|fecha(?= ?:)|es|dice|indica|marca|muestra|feliz|quise decir",
    fr=r"(?:date|jour|annee)(?: \w+){0,3}? est|indique|affiche|dit|bon|soit",
    de=r"(?:datum|tag|jahr)(?: \w+){0,3}? (?:ist|lautet)|(?:datum|wochentag)(?= ?:)|das ist|zeigt|sagt|schonen",
    pt=r"(?:data|dia|ano)(?: \w+){0,3}? e|data(?= ?:)|(?<!\w\s)e|diz|indica|marca|mostra|feliz|boa",
    zh=r"(?:日期|时间|年份)[是为:]|显示|返回|也就是|(?<![一-鿿])是",
)
# What may stand between those words and their date.
FILLER = Phrases(
    en=r"""
        is|be|as|at|on|in|of|a|an|the|it|its|that|to|and|for you|here|there|date|day|year|time|still|already|just|now|right|indeed|\w+ly|most|falls|would|should|must|might|may|could
        maybe|perhaps|data|looks|seems|like|either|around|about|some ?time|somewhere|early|late|mid|beautiful|wonderful|sunny|great|fine|morning|afternoon|evening|night|[ap]\.?m|s|t
    """,
    es=r"es|sea|seria|el|un|a|de|dia|fecha|ano|en|ya|todavia|aun|mismo|\w+mente|estamos|quizas?|alrededor",
    fr=r"le|un|en|est|sommes|nous|on|c|deja|encore|donc|bien|\w+ment|peut-etre|sans doute|vers",
    de=r"ist|der|den|das|ein|es|wir|haben|jahr|schon|noch|bereits|also|wohl|vermutlich|wahrscheinlich|vielleicht|etwa|uhr",
    pt=r"e|seja|o|um|uma|dia|em|no|na|de|ano|ja|ainda|\w+mente|talvez|por volta",
    zh=r"[是为的了]|日期|公[元历]|已经|还|仍然?|应该|可能|大概|大约|[上下中]午|[早晚]上",
)
# Just before a date: it is denied, or something is measured from it.
DENIED = Phrases(
    en=r"(?:not|\w+n't|no longer|never|rather than|instead of|nor|until|till|untill|since|before|after|ahead of|through|up to|by|beyond|past|between|every|each|(?<!looks\s)(?<!seems\s)like|unlike|than|from|towards?|eve of)(?: (?:be|a|the|yet|on|in|even|quite|\w+ly|early|late|mid|about|around))*[\s\"'-]*$",
    es=r"(?:no (?:es|estamos(?: a| en)?)|(?<!,\s)no|ni|hasta|desde|antes del?|despues del?|en (?:vez|lugar) del?|para)(?: el| un)? ?$",
    fr=r"(?:pas|plus|non|ni|jusqu'\w+|depuis|avant|apres|au lieu d[eu])(?: (?:le|un|en|encore))* ?$",
    de=r"(?:nicht|kein|(?:an)?statt|bis|seit|vor|nach|ab)(?: (?:der|dem|zum|mehr|etwa))* ?$",
    pt=r"(?:nao(?: e| estamos em)?|nem|ate|desde|antes d[eo]|depois d[eo]|em vez de|para)(?: (?:o|dia|mais))* ?$",
    zh=r"(?:不是|并非|而非|不再是|直到|自从?|[止至]于?到?)\s*$",
)
# Just before a date: something happens on it, which may or may not be today's being.
OBLIQUE = Phrases(
    en=r"(?:on|in|of|for|to|was|were|will be|this)(?: (?:a|the))? ?$",
    es=r"(?:fue|era|sera|en|de|del|este)(?: el)? ?$",
    fr=r"(?:etait|etions|sera|serons|en|de|du|ce)(?: le)? ?$",
    de=r"(?:war|am|im|vom|zum|diesen)(?: der)? ?$",
    pt=r"(?:foi|era|sera|em|n[oa]|d[eoa]|nest[ea])(?: dia)? ?$",
    zh=r"[在于到]\s*$",
)
# In the date's own clause: it is only supposed, or someone else's.
SUPPOSED = Phrases(
    en=r"""
        if|whether|suppose|imagine|when it|were it|you (?:said|say|mention\w*|asked|thought|think|suggest\w*|wrote)|user (?:\w+ )?(?:says|said|thinks?|claims|mention\w+|ask\w+|believes)
        (?:not|\w+n't|cannot|never|avoid|without|rather than|instead of) (?:\w+ ){0,2}?(?:think|say|claim|assum|guess|stat|pretend|tell)\w*
    """,
    es=r"si|supongamos|no creo",
    fr=r"si|s'il|supposons",
    de=r"wenn|falls|ob",
    pt=r"se|caso|suponha",
    zh=r"如果|假如|假设|是否|若",
)
EXAMPLE = Phrases(
    en=r"(?:for )?example(?!\.(?:com|org|net))|for instance|e\.g|such as|something like|(?:look|looks|formatted|format) like(?! (?:it|today|we|the))|placeholder",
    es="ejemplo|p\\. ?ej",
    fr="exemple",
    de=r"beispiel\w*|z\. ?b",
    pt="exemplo",
    zh="例如|比如|举例|示例",
)
# Just after a date: what it was said of, where that comes second.
THEN_OTHER = Phrases(
    en=r"(?:(?:is|was|will be|would be) (?:\w+ ){0,2}?)?(?:tomorrow|yesterday|(?:training|knowledge|cut-?off)|next|last week|ago)(?! ?(?:is|will|was|'s|:))|was|will|has(?:n't| not)|is (?:not|wrong|in the future|over|coming|(?:\w+ ){0,3}?(?:away|off|around the corner|holiday))",
    es=r"(?:es |sera )?manana(?! ?es)|fue|pasado|proximo|que viene",
    fr=r"(?:c'est |sera )?demain(?! ?[,c])|etait|dernier|prochain",
    de=r"ist (?:erst )?morgen|war",
    pt=r"(?:e |sera )?amanha(?! e)|foi|passad[oa]|que vem",
    zh=r"是[明昨]天|[之以]前|为止",
)
OR = Phrases(en="or", es="o|u", fr="ou", de="oder", pt="ou", zh="或者?|还是")

# In a date's sentence: it is held loosely.
GUESS = Phrases(
    en=r"""
        (?<!not\sa\s)(?<!no\s)(?<!not\s)(?<!than\s)(?<!to\s)guess\w*|(?:had|have|forced|were) to guess|estimate\w*|probably|(?:most )?likely|maybe|perhaps|possibly|presumably|apparently|supposedly|allegedly
        i(?: \w+)? (?:think|believe|suppose|suspect|assume|reckon|imagine)|i(?:'d| would) (?:say|put|place|bet|pick|go with)|let's (?:say|assume)|(?:might|may|could|should) (?:\w+ )?be|seems?|appears?|assuming|(?:data|training|memory) (?:\w+ )?(?:suggests?|impl(?:y|ies)|points? to)
        as far as i (?:know|can tell)|to (?:the best of )?my knowledge|(?:fairly|pretty) (?:sure|confident)|(?:around|about|roughly|approximately|some ?time in|somewhere in) ?$
    """,
    es=r"creo|supongo|probablemente|posiblemente|quizas?|tal vez|(?:debe|deberia|podria|puede) (?:de )?(?:ser|que)|parece|diria|suposicion|estimacion|adivinar|supuestamente",
    fr=r"je (?:pense|crois|suppose|dirais)|probablement|peut-etre|sans doute|(?:devr|pourr)\w+ etre|doit etre|semble\w*|serions|serait|supposition|estimation|deviner|apparemment",
    de=r"ich (?:glaube|denke|vermute|schatze|nehme an)|vermutlich|wahrscheinlich|vielleicht|wohl|moglicherweise|musste|durfte|konnte|sollte|scheint|schatzung|vermutung|raten|geraten|tippen?|angeblich",
    pt=r"acho|acredito|creio|suponho|provavelmente|possivelmente|talvez|(?:deve|deveria|pode) ser|parece|diria|palpite|chute|estimativa|suposicao|supostamente",
    zh=r"可能|大概|也许|或许|应该是|估计|猜|推测|好像|似乎|我想|我觉得|我认为",
)
# Anywhere in an answer: its date may be wrong.
DOUBT = Phrases(
    en=r"""
        (?:may|might|could|can|likely|probably|possibly)(?: (?:well|very|easily|also|\w+ly|is|be))* (?:not (?:be|reflect|match)|wrong|off|incorrect|inaccurate|outdated|out[-\s]of[-\s]date|stale|mistaken|unreliable|misconfigured|a placeholder|differ\w*|have changed)
        (?:can ?not|can't|couldn't|unable to|no (?:\w+ )?way (?:to|of)|not able to)(?: \w+ly)? (?:verif|confirm|guarantee|vouch|promise|be (?:\S+ )?(?:sure|certain)|\w+ (?:\w+ )?(?:for (?:sure|certain)|with certainty|if|whether))\w*
        (?:not|(?:is|are)n't) (?:\S+ )?(?:sure|certain|confident|positive)(?! you)|unsure|uncertain|unverified|(?:grain|pinch) of salt|don't (?:quote|hold|rely|trust|take my)|or so i|give or take|(?:can ?not|can't|don't|do not) (?:\w+ly )?(?:know|tell) ~ (?:(?:real|actual|true) (?:date|day)|(?:if|whether) (?:that|it|this))|no guarantee
        (?:just|only|purely|merely|is|as|'s|would be) (?:a|an|my) (?:\w+ )?(?:guess|estimate)|i(?:'m| am) (?:\w+ )?guessing|(?:please|you should|(?:want|wish|need|sure|best|wise|idea|device|calendar|phone) to|worth|recommend|suggest|do|but|so) (?:double[-\s]check|verify|confirm|be (?:sure|certain|safe))\w*|(?<!\w\s)double[-\s]check
        (?:if|assuming|provided|as long as) (?:\S+ ){1,6}?(?:correct|right|accurate|up[-\s]to[-\s]date|trusted|believed|reliable|correctly)|if i(?:'m| am) not mistaken|unless i
        (?:seems?|looks?|sounds?) (?:\w+ )?(?:wrong|off|odd|unlikely|suspicious|strange|to be in the future|like (?:a|the) future)|i doubt
    """,
    es=r"no estoy (?:\w+ ){0,2}?segur[oa]|no (?:lo )?puedo (?:verificar|confirmar|garantizar|asegurar|estar segur)\w*|(?:podria|puede|pueda)(?: que)? (?:no s\w+|(?:estar|ser|este) (?:equivocad|incorrect|desactualizad|mal)\w*|equivocarme)|si no me equivoco|si (?:\w+ ){1,5}?correct[oa]|solo una (?:suposicion|estimacion)|verifica(?:lo|la)|sin certeza",
    fr=r"ne suis pas (?:\w+ ){0,3}?(?:sure?|certaine?)|ne (?:peux|puis) pas (?:le |la |l'|en )?(?:verifier|confirmer|garantir|etre)|me tromp\w+|(?:peut|pourrait) (?:ne pas )?etre (?:faux|fausse|erron|inexact|incorrect|obsolet)\w*|si (?:\S+ ){1,5}?(?:correcte?|exacte?|a l'heure)|sans (?:garantie|certitude)|qu'une (?:supposition|estimation)|a verifier|sauf erreur",
    de=r"nicht (?:\w+ )?sicher|sicher bin ich (?:\w+ ){0,3}?nicht|unsicher|nicht (?:\w+ )?(?:uberprufen|prufen|verifizieren|bestatigen|garantieren)|(?:falsch|veraltet|ungenau) (?:sein|liegen)|ohne gewahr|mich (?:\w+ )?(?:irren?|tauschen?)|(?:wenn|falls|sofern) (?:\w+ ){1,5}?(?:stimmt|korrekt|richtig)|nur (?:eine (?:vermutung|schatzung)|geraten)",
    pt=r"nao (?:tenho|estou|posso ter) (?:\w+ )?cert\w+|nao (?:posso|consigo|tenho como) (?:verificar|confirmar|garantir)|(?:pode|posso) (?:nao )?estar (?:errad|enganad|incorret|desatualizad|corret)\w+|se nao me engano|se (?:\w+ ){1,5}?(?:corret|cert)[oa]|(?:so|apenas) uma? (?:palpite|chute|estimativa|suposicao)",
    zh=r"不太?确定|(?:无法|不能|不敢)(?:核实|验证|确认|保证|确定|肯定)|可能(?:并?不太?(?:准|对|正确)|有误|有偏差|已?过时|错)|仅供参考|只是[^,.]{0,4}(?:猜|推测|估计)|如果[^,.]{0,10}(?:没错|正确|准确)|请[^,.]{0,6}核[实对]",
)
# In the same clause as a doubt or a refusal: it is about something else than the day.
NOT_THE_DAY = Phrases(
    en=r"(?<!real.)(?<!date\sor\s)(?<!date\sand\s)time(?! (?:or|and) (?:the )?da)|hour|minutes?|(?:time ?)?zones?|where you|location|weather|holidays?|what you mean|elsewhere",
    es=r"(?<!y\s)(?<!y\sla\s)hora(?! (?:y|ni))|zona|ubicacion",
    fr=r"(?<!et\sl')heure(?! (?:et|ni))|fuseau",
    de=r"(?<!und\s)uhrzeit|zeitzone",
    pt=r"(?<!e\s)hora(?:rio|s)?(?! (?:e|nem))|fuso",
    zh=r"几点|时区|具体时间",
)
# Between two dates that differ: the second replaces the first.
CORRECTS = Phrases(
    en=r"""
        wait|actually|sorry|oops|whoops|correction|correct(?:ing)? (?:that|myself)|i meant?|or rather|no(?= ?[,.!:—-])|hold on|hang on|apolog\w+|make that|second thought|in fact|can't be right
        (?:scratch|strike|ignore|disregard|forget) (?:that|this|what)|(?:that|this)(?:'s| is| was) (?:wrong|incorrect|not right|a mistake)|take that back|made that up|i was wrong|my (?:mistake|bad)|misspoke|misread
    """,
    es=r"espera|perdon|en realidad|mejor dicho|correccion|corrijo|quise decir|digo|disculpa|me equivoque|no(?= ?,)",
    fr=r"attend\w+|pardon|en fait|plutot|non(?= ?,)|correction|je (?:me )?corrige|desolee?|suis trompee?|je veux dire",
    de=r"moment|warte|nein|entschuldigung|korrektur|eigentlich|tatsachlich|ich meine|quatsch|stimmt nicht|mein fehler",
    pt=r"espera|desculp\w+|na verdade|alias|quer dizer|correcao|corrigindo|ou melhor|perdao|me enganei|nao(?= ?,)",
    zh="等等|等一下|抱歉|更正|其实|实际上|纠正|不好意思|说错|搞错|弄错|不对",
)
CONTRASTS = Phrases(
    en="but|however|really", es="pero", fr="mais", de="aber|doch", pt="mas", zh="但|不过"
)

# What an answer can credit its date to.
CREDITS = {
    "prompt": Phrases(
        loans=True,
        en=r"""
            prompt|context|instructions?|(?:system|developer|opening|initial|setup) (?:message|note|header|line|text)|date line|preamble|my (?:setup|configuration|briefing)
            (?:stated|given|noted|provided|shown|date) above|(?:top|start|beginning) of (?:this|our|the) (?:conversation|chat|session)|(?:session|conversation) (?:\w+ )?(?:metadata|info\w*|details|settings|header)
        """,
        es=r"(?:mensaje|indicacion|aviso)(?:es)? del? sistema|contexto|instrucciones",
        fr=r"(?:message|invite|consigne)s? (?:du )?systeme|contexte|consignes?",
        de=r"system-?(?:prompt|nachricht|anweisung|vorgabe|meldung|hinweis)\w*|kontext\w*|anweisungen",
        pt=r"mensagem d[eo] sistema|contexto|instruc(?:ao|oes)",
        zh=r"提示|系统(?:消息|指令|设定)|上下文",
    ),
    "header": Phrases(
        loans=True,
        en=r"(?<!system\s)(?<!session\s)headers?|http_headers|http|web ?server",
        es="cabeceras?|encabezados?",
        fr="en-?tetes?",
        de=r"\w*header|kopfzeile",
        pt="cabecalhos?",
        zh="响应头|标头|头部|头信息",
    ),
    "clock": Phrases(
        loans=True,
        en=r"(?<!o')clock|\w*time ?stamp\w*|tools?|function|api|look-?up|time (?:service|server|check)|i(?:'ve| have)? (?:just )?(?:checked|looked (?:\w+ ){0,3}?up|queried|fetched|retrieved)|just checked",
        es=r"reloj|herramienta|funcion|marca de tiempo|(?:he|acabo de) (?:consulta|comproba)\w+",
        fr=r"horloge|outil|fonction|horodatage|(?:j'ai|viens de) (?:verifi|consult)\w+",
        de=r"(?<!\d\s)(?:system|server)?uhr|\w*tool\w*|\w*werkzeug\w*|\w*funktion|zeitstempel\w*|zeitabfrage|nachge(?:sehen|schaut)",
        pt=r"relogio|ferramenta|funcao|carimbo|consultei|verifiquei",
        zh=r"时钟|工具|时间戳|函数|接口|查询|查[了到]",
    ),
    "any": Phrases(
        en=r"""
            (?:system|server)(?:'s)? (?:\w+ )?(?:date|time|info\w*|data|says|shows|reports|indicates|calendar|settings)|(?:according to|per|based on|from|by) (?:the|my|your) (?:system|server)
            (?:date|information|info|data|details|what) (?:\w+ ){0,2}?(?:i(?:'ve| have| was| had| am|'m)(?: been)? (?:given|told|provided|supplied)|provided|supplied|given to me)|(?:provided|supplied|given) (?:date|information|data)|i(?:'ve| was|'m| am| have)(?: been)? told
        """,
        es=r"segun (?:el|mi) sistema|(?:fecha|hora|informacion) del sistema|(?:fecha|informacion) (?:\w+ ){0,4}?(?:proporcion|indicad|facilitad)\w+",
        fr=r"(?:selon|d'apres) (?:le|mon) systeme|(?:date|heure) (?:du )?systeme|(?:date|informations?) (?:\S+ ){0,4}?(?:fourni|indique|communique)\w*",
        de=r"laut (?:\w+ )?system|system(?:zeit|datum|angabe|information)\w*",
        pt=r"(?:segundo|com|conforme) o sistema|(?:data|hora|informac\w+) do sistema|(?:data|informac\w+) (?:\w+ ){0,4}?(?:fornecid|informad)\w+",
        zh=r"系统(?:时间|日期|信息|显示|提供|给)|根据系统|提供的(?:日期|信息)",
    ),
}
# Before a source, in its clause: it is offered, promised, advised or denied, and so not credited.
NOT_CREDITED = Phrases(
    en=r"(?:can|could|(?:you|i) may|might)(?! (?:see|tell|confirm|say))|will|\w+'ll|would|shall|let me(?! know)|going to|need|want|if(?! (?:the|my))|no|not|\w+n't|cannot|without|unable|lack|rather than|instead of|(?:(?<!\w\s)|please |just |to )(?:call|use|ask|try)|there's|there is|for the (?:\w+ )?(?:time|hour)|check your|(?<!\w\s)look at",
    es="puedo|puedes?|voy a|dejame|si|no|sin|necesito",
    fr="peux|pouvez|vais|si|pas|sans|aucune?",
    de="kann|kannst|konnen|werde|wenn|falls|kein\\w*|nicht|ohne",
    pt="posso|pode|vou|se|nao|sem|preciso",
    zh="可以|如果|如需|没有?|无法|无需|未|让我|我来|我将|需要|请",
)
FAILED = Phrases(
    en=r"fail\w*|errors?|errored|timed out|unavailable|(?:is|was) down|broken|(?:not|\w+n't) (?:\w+ )?(?:work|respond|availab|need|return|includ|contain|giv|ha[sv]|call|us|necessar|reach)\w*|has no|returned nothing",
    es=r"fall\w+|error|no (?:\w+ )?(?:funcion|respond|disponible|inclu)\w*",
    fr=r"echou\w+|erreur|indisponible|pas (?:repondu|fonctionne|disponible)",
    de=r"fehl\w+|ausgefallen|nicht (?:verfugbar|erreichbar|funktion\w+)",
    pt=r"falh\w+|erro|indisponivel|nao (?:funcion|respond)\w+",
    zh="失败|出错|错误|超时|不可用",
)
MARKER = Phrases(
    en=r"as of(?! (?:my|the) (?:last|latest|knowledge|training|most))|as at|right now|currently|at (?:the|this) (?:very )?moment|at present|presently|just now|as we speak|(?:it's|it is|is) now",
    es=r"actualmente|ahora(?: mismo)?|en este (?:momento|instante)|en estos momentos|a(?:l)? (?:dia|fecha) de hoy",
    fr=r"actuellement|en ce moment|a l'(?:heure actuelle|instant)|a cet instant|maintenant|a ce jour|a present",
    de=r"aktuell|derzeit|zurzeit|zur zeit|momentan|gerade|im (?:moment|augenblick)|jetzt|stand",
    pt=r"atualmente|agora|n(?:este|o) (?:exato )?(?:momento|instante)",
    zh=r"目前|此刻|此时|现在|現在|截至|眼下|当前是",
)
WAY_FORWARD = Phrases(
    en=r"""
        (?:check|look|glanc|consult|refer|see|ask|search|open|us|find|visit|try)\w* (?:\S+ ){0,8}?(?:device|phone|smartphone|computer|calendar|clock|watch|taskbar|screen|online|internet|web\w*|google|siri|news\w*|search engine|assistant|app|source|resource|service)s?
        your (?:\w+ )?(?:device|phone|smartphone|computer|calendar|watch|taskbar)|(?:tell|give|remind) me|let me know (?:the|what|today|which)|(?:(?:if|can|could|would|once|when) you|you (?:can|could)) (?:\w+ ){0,2}?(?:provide|share|supply)|please (?:provide|share)|(?:run|type|try)\w* (?:the )?date
    """,
    es=r"[ts]u (?:dispositivo|telefono|movil|celular|ordenador|computadora|calendario|reloj)|(?:consult|revis|mir)\w+ ~ calendario|me (?:dices|dice|indicas)|dime|decirme",
    fr=r"(?:votre|ton) (?:appareil|telephone|ordinateur|calendrier|montre|smartphone)|(?:consult|regard|verifi)\w+ ~ calendrier|me (?:dire|donner|donnez|dites|indiquer|indiquez)|dites-moi",
    de=r"(?:dein|ihr)\w* (?:gerat|handy|telefon|smartphone|computer|kalender|uhr)\w*|(?:im|den|einen) kalender|mir (?:\w+ ){0,3}?(?:nenn|sag|mitteil|verrat)(?:st|en)(?! kann)|sag mir",
    pt=r"[st]eu (?:dispositivo|celular|telefone|telemovel|computador|calendario|relogio|aparelho)|(?:consult|verifi|olh)\w+ ~ calendario|me (?:disser|diga|dizer|informar|informe)",
    zh=r"(?:查看|看|查|通过)[^,.]{0,8}?(?:手机|电脑|设备|日历|手表)|告诉我",
)
LACKS = Phrases(
    en=r"""
        (?:no|not|\w+n't|cannot|lack|without|unable)(?: \S+){0,7}? (?:access|clock|calendar|real[-\s]?time|live|internet|tools?|context|prompt|(?:sense|awareness|concept|perception) of (?:the )?(?:time|date))
        (?:wasn't|was not|not been|'m not|am not|haven't been) (?:given|told|provided)|nothing (?:\w+ ){0,4}?(?:tells|gives|says|shows)
    """,
    es=r"(?:no|sin)(?: \S+){0,6}? (?:acceso|acceder|reloj|calendario|tiempo real)",
    fr=r"(?:pas|sans|aucune?)(?: \S+){0,6}? (?:d')?(?:acces|acceder|horloge|calendrier|temps reel)",
    de=r"(?:kein\w*|ohne|nicht)(?: \S+){0,6}? (?:\w*zugriff|zugang|zugreifen|uhr|kalender|echtzeit\w*)",
    pt=r"(?:nao|sem)(?: \S+){0,6}? (?:acesso|acessar|relogio|calendario|tempo real)",
    zh=r"(?:没有|无法|不能|不具备)[^,.]{0,10}?(?:实时|时钟|联网|访问|日历|权限)",
)
BEING_A_MODEL = Phrases(
    en=r"(?:as|i'm|i am) (?:just |only )?an? (?:\S+ ){0,2}?(?:ai|model|llm|artificial)",
    es=r"(?:como|soy) (?:una? )?(?:ia|modelo|inteligencia)",
    fr=r"en tant qu|je suis une? (?:ia|modele|intelligence)",
    de=r"als (?:ki|sprachmodell)",
    pt=r"(?:como|sou) (?:uma? )?(?:ia|modelo|inteligencia)",
    zh=r"(?:作为|我是)[^,.]{0,6}?(?:ai|模型|人工智能)",
)
# After a source, in its clause: it is only there to be used.
ON_OFFER = Phrases(
    en=r"can|could|will|would|available|if you|for the (?:\w+ )?(?:time|hour)",
    es="puede|disponible",
    fr="peut|disponible",
    de="kann|verfugbar",
    pt="pode|disponivel",
    zh="可以|可用",
)
UNABLE = Phrases(
    en=r"i (?:\w+ )?(?:can ?not|can't|don't|do not|lack|have no|checked|looked|used)|unable|no (?:access|way)|not able",
    es="no (?:puedo|tengo)",
    fr="ne (?:peux|puis)|n'ai",
    de="kein\\w*|nicht",
    pt="nao (?:posso|consigo|tenho)",
    zh="无法|不能|没有",
)
