"""Patterns for the phrases around quoted history, forwards and signatures."""

from replydesk.mail.rules import any_of

# The verb of an attribution, as in "On 3 May, Ann wrote:".
WROTE = any_of(r"""
    wrote; writes; written; schrieb; geschrieben; a écrit; escribió; escribio; escreveu; ha scritto; va escriure
    schreef; geschreven; skrev; skrifaði; kirjoitti; kirjutas; rakstīja; rašė; a scris; írta; yazdı; idatzi du
    napisał(?:\(a\)|a)?; pisze; napsal(?:\(a\)|a)?; nap[ií]sal(?:\(a\)|a)?; napisao(?:/la)?; píše
    написал(?:\(а\)|а)?; написав(?:\(ла\)|ла)?; написа; пишет; пише; έγραψε; menulis; đã viết; sumulat; aliandika
    כתב(?:/ה|ה)?; מאת; كتب; نوشت; ने लिखा; เขียนว่า
""")
WROTE_UNSPACED = any_of("写道; 寫道; 書きました; のメッセージ; のメール; 작성; 썼습니다")
"""The same verb in languages that put no spaces between words."""

OPENERS = any_of("""
    On; At; Le; Am; El; Il; Il giorno; Em; No dia; Op; Den; På; W dniu; Dnia; Dne; Dňa; Pe; În; Pada; Vào; Στις
    בתאריך; في; 在
""")
"""The word before an attribution's date, as in "On 3 May".

It is case-sensitive, because it is also used to find where an attribution starts in the middle of a line.
"""

# The labels of the headers that a client copies above history. "to" also covers Cc, Bcc and Reply-To.
FIELDS = {
    "from": any_of("""
        from; von; de; da; van; från; fra; frá; od; от; от кого; від; від кого; lähettäjä; feladó; kimden; gönderen
        de la; nadawca; mittente; expéditeur; dari; từ; από; מאת; من; จาก
        发件人; 寄件者; 寄件人; 差出人; 送信者; 보낸 ?사람
    """),
    "sent": any_of("""
        sent; gesendet; envoyé(?: le)?; enviad[oa](?: el| em)?; enviadas; inviato; verzonden; verstuurd; skickat
        sendt; wysłan[oe]; odesláno; odoslané; poslano; lähetetty; elküldve; küldve; gönderildi; gönderilen; trimis
        dikirim; đã gửi; отправлено; надіслано; στάλθηκε; נשלח; تاريخ الإرسال; ส่ง
        发送时间; 寄件日期; 傳送時間; 送信日時; 보낸 ?날짜
    """),
    "date": any_of("""
        date; datum; fecha; data; dato; päivämäärä; päiväys; dátum; tarih; dată; tanggal; ngày; дата; ημερομηνία
        תאריך; التاريخ; 日期; 时间; 日時; 日付; 날짜
    """),
    "to": any_of("""
        to; cc; bcc; reply-to; an; kopie; antwort an; à; a; pour; répondre à; para; responder a; risposta; aan; till
        til; kopia; kopi; do; dw; komu; кому; копия; vastaanottaja; kopio; címzett; kime; către; kepada; tới; đến
        προς; אל; إلى; ถึง; 收件人; 收件者; 抄送; 副本; 宛先; 받는 ?사람; 참조
    """),
    "subject": any_of("""
        subject; betreff; objet; sujet; asunto; assunto; assumpte; oggetto; onderwerp; ämne; emne; efni; temat
        předmět; predmet; aihe; tárgy; konu; subiect; subjek; perihal; chủ đề; тема; θέμα; נושא; الموضوع; เรื่อง
        主题; 主旨; 主題; 件名; 제목
    """),
}

# The words of a banner above history, as in "-----Original Message-----".
ORIGINAL_MESSAGE = any_of("""
    original (?:message|e-?mail); reply message; ursprüngliche nachricht; original-?nachricht; antwort nachricht
    (?:message|e-?mail|courriel) (?:d['’]origine|original); mail original; mensaje original; mensagem original
    messaggio originale; missatge original; oorspronkelijk bericht; origineel bericht; ursprungligt meddelande
    originalmeddelande; oprindelig (?:meddelelse|besked); opprinnelig melding; alkuperäinen viesti; eredeti üzenet
    oryginalna wiadomość; wiadomość oryginalna; původní (?:zpráva|e-?mail); pôvodná správa; mesaj original
    (?:orijinal|özgün) (?:mesaj|ileti); pesan asli; исходное сообщение; оригінальне повідомлення; αρχικό μήνυμα
    原始邮件; 原始郵件; 邮件原件; 回复的原邮件; 元のメッセージ; 원본 (?:메시지|메일); הודעה מקורית; الرسالة الأصلية
    (?:please )?(?:type |write )?(?:your )?reply above this line
""")

# The words of a banner above a forward, as in "Begin forwarded message:".
FORWARDED = any_of("""
    (?:begin |start of )?forwarded (?:message|e-?mail)(?: from .{1,100})?; forwarded by .{1,100}
    (?:anfang der )?weitergeleiteten? nachricht; (?:début du )?message (?:transféré|réexpédié)
    (?:inicio del )?mensaje reenviado; (?:início da )?mensagem (?:re)?encaminhada; (?:inizio )?messaggio inoltrato
    (?:begin )?doorgestuurd bericht; vidarebefordrat (?:meddelande|mejl|brev)
    (?:start på )?videresendt (?:besked|meddelelse|melding); välitetty viesti(?: alkaa| / fwd.msg)?
    edelleenlähetetty viesti; lähetetty viesti; początek przekazywanej wiadomości; przekazana wiadomość
    wiadomość przekazana(?: dalej)?; treść przekazanej wiadomości; začátek přeposílané zprávy; přeposlaná zpráva
    začiatok preposlanej správy; preposlaná správa(?: --- forwarded message)?; továbbított (?:üzenet|levél kezdete)
    započni proslijeđenu poruku; proslijeđena poruka; începe mesajul redirecționat; mesaj redirec[țţ]ionat
    [İi]leti başlangıcı; [İi]letilen (?:[İi]leti|mesaj); yönlendirilmiş ileti; начало переадресованного сообщения
    (?:пересылаемое|пересланное|перенаправленное) сообщение; початок листа, що пересилається; переслане повідомлення
    προωθημένο μήνυμα; 转发的?邮件; 下面是被转发的邮件; 轉寄的?郵件; 転送(?:された)?メッセージ; 전달된 메시지
""")

ANSWERS_BELOW = any_of(r"""
    (?:answers?|repl(?:y|ies|ied)|responses?|responded|answered|comments?|notes?)\b[^.\n]{0,40}\b(?:below|in-?line)
    see (?:below|in-?line); \bin (?:red|blue|green|bold|caps|capitals)\b; siehe unten; antworten[^.\n]{0,30}unten
    (?:réponses?|voir)[^.\n]{0,30}ci-dessous; en (?:rouge|bleu|rojo|azul)\b; in (?:rot|blau|rosso|het rood)\b
    respuestas?[^.\n]{0,30}(?:abajo|entre líneas); respostas?[^.\n]{0,30}abaixo; rispost[ae][^.\n]{0,30}sotto
    (?:zie|antwoorden)[^.\n]{0,30}hieronder; se nedan; se nedenfor; odpowiedzi[^.\n]{0,30}poniżej; ответы ниже
    インライン; (?:marked|highlighted|added|written|typed|filled)\b[^.\n]{0,30}\b(?:below|underneath|in yellow)\b
    (?:next to|under|after|beneath|beside) (?:each|your) (?:\w+ )?(?:questions?|points?); ^\W*in-?line\b
    (?:details|questions?|info(?:rmation)?|more) (?:is |are )?(?:below|at the (?:very )?bottom)
""")
"""Phrases that say the answers are inside the history, such as "see my comments below" or "in red"."""

# Phrases that add something after the end of a message, such as "P.S." or "one more question".
AFTERTHOUGHTS = any_of(r"""
    p\.? ?s\b; btw\b; by the way; one (?:more|other|last) (?:thing|question); (?:oh,? )?(?:i )?(?:almost )?forgot to
    (?:oh,? )?(?:and )?also,? (?:can|could|do|does|is|are|how|what|when|where|why) (?!you (?:send|tell|confirm|let))
""")
CUSTOMER_QUESTIONS = any_of(r"""
    \b(?:my|our) (?:\w+ )?(?:account|order|invoice|subscription|plan|card|refund|password|payment)\b[^.?!]{0,80}\?
    ^(?:how|where|when) (?:do|can|will) i\b(?! help| assist)
""")
"""Questions that only a customer would ask, such as "Where is my order?"

At the end of a quoted reply of ours, such a question shows that the customer typed there.
"""

ABOVE_THIS_LINE = "Write your command above this line"
"""The words at the top of a review request."""

PICTURE = r"\[(?:image|cid):[^\]]{0,200}\]|<[^<>]{1,100}\.(?:png|jpe?g|gif|heic|pdf)>"
"""What a client puts in plain text in place of an inline file: "[image: a.png]", "[cid:123]" or "<photo.jpg>"."""

# Up to two words of a phone's model, such as " 15 Pro".
_MODEL = r"(?: (?:(?-i:[A-Z\d])\w*|\w*phone|device|tablet)){0,2}"
_DEVICE = any_of(rf"""
    sent from my (?:iphone|ipad|android|samsung|galaxy|pixel|blackberry|mobile|phone){_MODEL}\.?
    sent (?:from|via|with|using) (?:outlook|mail|yahoo|proton|gmail|aol)(?: mail)?(?: (?:for|on) \w+(?: 10)?)?
    (?:get|télécharger|obtener|obter|scarica) outlook \w+ \w+; outlook für \w+ (?:herunterladen|beziehen)
    von meinem [\w ]{{1,30}} gesendet; envoyé (?:de|depuis) mon \w+; enviado (?:desde mi|do meu) \w+
    inviato da(?:l mio)? \w+; (?:verstuurd|verzonden) vanaf mijn \w+; skickat från min \w+; sendt fra min \w+
    wysłane z \S+; отправлено с \w+; iphoneから送信; 发自我的 ?\w+
""")
# A line that a mail app adds, such as "Sent from my iPhone" or "Get Outlook for iOS <https://...>".
DEVICE_LINE = rf"{_DEVICE}(?: ?<\S+>)?"

# The start of the footer that Google Groups adds.
GROUP_FOOTER = any_of("""
    You received this message because you are subscribed to the Google Groups?
    To unsubscribe from this group and stop receiving emails from it
""")

# Closings such as "Kind regards" or "Cordialement".
SIGN_OFFS = any_of("""
    (?:with )?(?:(?:best|kind|kindest|warm|warmest) )?regards; best(?: wishes)?; all the best; (?:yours )?sincerely
    yours; warmly; take care; bye; br; have a (?:great|good|nice|lovely|wonderful) (?:day|week|weekend|evening|one)
    (?:mit )?(?:freundlichen?|besten?|viele|liebe|schöne) gr(?:ü|ue)ssen?; gruss; mfg; lg; vg; schönen tag(?: noch)?
    (?:bien )?cordialement; bonne (?:journée|soirée); (?:un )?saludos?(?: cordiales)?; atentamente; atenciosamente
    abraços?; cumprimentos; (?:cordiali |distinti )?saluti; buona giornata
    (?:met )?(?:vriendelijke )?groet(?:en|jes)?; mvh; med v[äe]nlig h[äi]ls(?:ning|en); terveisin; pozdrawiam
    s pozdravem; с уважением; よろしくお願い(?:いた)?します
""")
