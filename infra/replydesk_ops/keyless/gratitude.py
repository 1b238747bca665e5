"""Everything that a plain thank-you may say. A word that is not here makes the mail more than thanks.

Patterns meet text in lower case, with apostrophes removed and other punctuation turned into spaces.
"""

from replydesk.mail.rules import any_of

THANKS = any_of("""
    (?:many |big |a big |huge )?(?:thanks|thank ?you|thank u|thankyou); thx; thanx; thnx; tks; ty; tysm; cheers
    (?:much |greatly |really )?appreciated; (?:i |we )?(?:really |do )?appreciate (?:it|that|this|(?:the|your) help)
    (?:vielen |herzlichen |besten |lieben |tausend )+dank; danke(?: ?(?:schön|sehr))?; (?:un grand |mille )?mercis?
    je (?:vous|te) remercie; (?:muchas |muchísimas |mil )?gracias; (?:muito )?obrigad[oa]; valeu
    grazie(?: mille| tante)?; (?:ti|la|vi) ringrazio
    (?:hartelijk |heel erg )?(?:bedankt|dank(?: ?(?:je|u)(?: ?wel)?)?); (?:moltes )?gràcies
    (?:tusen |stort |mange )?(?:tack|takk?)(?: så mycket)?; kiitos(?: paljon)?; dzięk(?:uję|i)(?: bardzo)?; děkuj[iu]
    díky; ďakujem; köszönöm(?: szépen)?; mulțumesc(?: mult)?; hvala(?: vam)?; (?:çok )?teşekkür(?:ler| ederim)
    (?:большое |огромное )?спасибо(?: большое| огромное)?; благодарю; (?:дуже )?дякую; ευχαριστώ(?: πολύ)?
    תודה(?: רבה)?; شكرا(?: جزيلا| لك)?; धन्यवाद; शुक्रिया; terima kasih(?: banyak)?; cảm ơn(?: bạn)?(?: nhiều)?
    salamat(?: po)?; ขอบคุณ(?:มาก)?(?:ครับ|ค่ะ)?
    (?:非常|十分)?(?:谢谢|謝謝|感谢|感謝|多谢|多謝)(?:你们|你|您)?(?:的(?:帮助|幫助|回复))?
    (?:迅速な)?(?:ご(?:対応|返信|回答|連絡) ?)?(?:どうも|本当に|誠に)?ありがとう(?:ございま(?:す|した))?
    (?:정말 |답변 )?(?:감사합니다|고맙습니다)
""")

_PRAISE = any_of("quick; fast; prompt; speedy; swift; kind; great; helpful; clear; detailed")
_SERVICE = any_of("""
    help; reply; response; answers?; support; assistance; info(?:rmation)?; explanation; clarification; update; time
    turnaround; advice; guidance; details; tips?; link; instructions; patience
""")
_WANTED = "(?:i|we) (?:(?:needed|wanted)(?: to know)?|(?:was|were) looking for)"

COURTESIES = any_of(f"""
    ok(?:ay)?; oh; ah; wow; great; perfect; awesome; excellent; brilliant; wonderful; fantastic; amazing; lovely; cool
    super; nice; understood; noted; got it; will do; and; again; once again; so; all; everyone; guys; team; folks; you
    (?:(?:so|very) )+much; a (?:lot|million|bunch|ton); kindly; now; for (?:that|this|everything)
    (?:for )?(?:all )?(?:the|your) (?:very |super )?(?:{_PRAISE} (?:and )?){{0,2}}{_SERVICE}
    for (?:helping(?: me| us)?(?: out)?|clarifying|explaining|confirming|checking|letting (?:me|us) know)
    for getting back to (?:me|us)(?: so (?:quickly|fast))?
    for (?:sorting|fixing|clearing) (?:it|that|this)(?: out| up)?
    (?:that|this|it) (?:really |totally )?(?:work(?:s|ed)|help(?:s|ed)|did (?:it|the trick))
    (?:that|this|it) (?:fixed|solved|answers|explains) it
    (?:that|this|it) (?:answer(?:s|ed)|solve[ds]|fixed|resolved) (?:my|our|the) (?:questions?|problem|issue)
    (?:that |this )?makes sense; (?:that|this) clears (?:it|that|things) up; works(?: now| perfectly| fine| great)
    (?:thats|(?:that|this) (?:is|was)) (?:really |very |so )?(?:great|perfect|helpful|clear|useful|all)
    that(?:s| is) everything; (?:that|this) helps a lot
    (?:thats |(?:that|this) (?:is|was) )?(?:exactly|just|all) (?:what )?(?:i|we) needed; (?:very|really|super) helpful
    (?:it|everything)(?:s| is) (?:all )?(?:working|fixed|sorted|resolved|fine|clear); everything works
    (?:im |were |we are |i am )?all (?:good|set|sorted|clear); sorted; (?:problem|issue) (?:solved|resolved)
    (?:that|this|it) work(?:s|ed) (?:perfectly|great|fine|like a charm); today; perfectly; i (?:see|understand)
    (?:thats |(?:that|this) (?:is|was) )?(?:exactly |just )?(?:what|all|everything) {_WANTED}
    (?:thats|(?:that|this) is) (?:(?:good|great) (?:news|to know|to hear)|(?:very |so )?kind(?: of you)?)
    (?:i |we )?(?:found it|got it working)
    (?:ill|i will|well|we will) (?:try (?:it|that)|give (?:it|that) a (?:try|go))
    nothing (?:else|further|more)(?: from (?:me|us)| needed); no (?:further|more) help (?:is )?needed
    (?:you can|feel free to) close (?:this|the) (?:ticket|case)
    (?:das )?hat (?:mir|uns) (?:sehr )?(?:weiter)?geholfen; cest (?:très )?clair; eso es todo; (?:muy|todo) claro
    good to know; sounds (?:good|great); (?:youre|you are) (?:the best|a star|great)
    youve been (?:very helpful|a great help); no (?:further|more|other) questions
    (?:das )?hilft(?: mir)?(?: sehr)?(?: weiter)?; perfekt; prima; toll; klasse; alles klar
    (?:das )?hat (?:geklappt|funktioniert|geholfen); nochmals?; ihnen; dir; euch
    für (?:die|ihre|deine|eure) (?:schnelle )?(?:hilfe|antwort|rückmeldung|info|unterstützung)
    (?:es|das) funktioniert(?: jetzt)?; beaucoup; bien; infiniment; encore; (?:cest )?parfait; génial
    (?:ça|cela) (?:marche|fonctionne); à vous
    (?:pour|de) (?:votre|ton|ta|la|cette) (?:aide|réponse|retour|réactivité)(?: rapide)?; perfecto; genial; vale
    listo; por (?:la|su|tu|vuestra) (?:rápida |pronta )?(?:ayuda|respuesta|información); (?:ya )?funcion(?:a|ó|ou)
    perfeito; ótimo; pel[ao] (?:sua )?(?:ajuda|resposta|retorno); perfetto; ottimo
    per (?:laiuto|la risposta|il supporto); funziona; voor (?:de|het|je|uw) (?:snelle )?(?:hulp|antwoord|reactie)
    het werkt; top; f[öo]r hj[äeæ]lpen; za (?:pomoc|odpowiedź); за (?:помощь|ответ|допомогу); отлично; вс[её] работает
    好的; 明白了; 解決しました; 助かりました; 承知(?:いた)?しました
""")


GREETINGS = any_of("""
    hi(?: there)?; hello(?: there)?; hey; dear; good (?:morning|afternoon|evening); hallo; guten (?:tag|morgen|abend)
    sehr geehrte damen und herren; liebes?; bonjour; bonsoir; salut; hola; buen[oa]s (?:días|tardes); olá; oi; bom dia
    boa tarde; ciao; buongiorno; salve; hoi; beste; hej; hei; cześć; dzień dobry; здравствуйте; добрый день; привет
    merhaba; 你好; 您好; こんにちは; お世話になっております; 안녕하세요
""")

MORE_TO_SAY = any_of(r"""
    but; however; though; although; still; yet; not?; never; nothing; (?:do|does|did|is|was|wo|has|have|could)nt
    arent; cant; werent; also; p ?s; btw; pl(?:ease|s|z); yes; need\w*; want\w*; help; urgent\w*; asap; cancel\w*
    refund\w*; delete\w*; close; stop; unsubscribe; upgrade; downgrade; broken; wrong; error; fail\w*; problem; issue
    missing; waiting; charged?; order; invoice; ticket; new; change\w*; updated?; send; call; fix; see; attached
    useless; unfortunately; go; proceed; confirm\w*; approved?; agreed?; i; im; my; me; we; it; is; was; how; why
    when; what; where; can; could; aber; leider; nicht; noch; bitte; kündig\w*; mais; pas; toujours; pero; aún; mas
    same; again; works?; locked; blocked; expired; declined; denied; dead; empty; stuck; lost; late; damaged
    escalate; human; person; plan; annual; monthly; yearly; (?:mon|tues|wednes|thurs|fri|satur|sun)day; tomorrow
    não; ma; però; non; maar; niet; ale; nie; но; не; ещ[её]
""")
"""Words that keep a line from passing for a name or a signature."""
