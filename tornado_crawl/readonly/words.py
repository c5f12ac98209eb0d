"""The words by which an order is told from a page, in the languages of most of the web."""

import unicodedata

from tornado_crawl.model.patterns import regex

_ACCENTS = regex("[\u0300-\u036f]")
_HUMP = regex(r"(?<=[a-z])(?=[A-Z])")
# Not \w, which would cut the scripts of India and Thailand at every vowel sign.
_WORD = regex(r"\d+|(?:[^\W\d_]|[\u0900-\u0e7f])+")


def fold(text: str) -> str:
    """Drop case and accents, as addresses often do."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return text.casefold()


def split(text: str) -> list[str]:
    """
    >>> split("deleteUser_7, Löschen")
    ['delete', 'user', '7', 'loschen']
    """
    return _WORD.findall(fold(_HUMP.sub(" ", text)))


def _set(text: str) -> frozenset[str]:
    return frozenset(fold(text).split())


#: Orders that destroy something.
DESTROYING = _set("""
    delete del remove destroy erase trash purge wipe truncate discard expunge rollback revert
    revoke unsubscribe deactivate uninstall unpublish
    löschen loeschen lösche entfernen deaktivieren verwijder verwijderen wissen
    supprimer suppr effacer retirer désactiver eliminar elimina borrar suprimir quitar desactivar
    excluir apagar remover deletar cancella cancellare eliminare rimuovi esborra suprimeix
    radera slet slett fjern poista kustuta eyða dzēst šalinti ištrinti pašalinti
    usuń skasuj smazat odstranit vymazat zmazať odstrániť izbriši obriši törlés töröl șterge
    sil kaldır hapus padam xóa διαγραφή удалить удали стереть видалити вилучити изтрий изтриване
    обриши избриши выдаліць udalit מחק מחיקה حذف احذف إزالة हटाएं हटाएँ मिटाएं
    enlever tabort odebrat ukloni odstrani eemalda trinti izdzēst ștergere buang gỡbỏ αφαίρεση
    премахване להסיר أزل मिटाएँ निकालें মুছুন অপসারণ
    papierkorb corbeille papelera cestino lixeira prullenbak корзину
    删除 刪除 移除 削除 退会 ゴミ箱 삭제 제거 ลบ
""")
#: Orders that change something.
CHANGING = _set("""
    add approve unapprove disapprove reject decline deny accept activate enable disable toggle
    reset restore undelete untrash undo publish cancel clear flush empty kill terminate suspend
    ban unban kick unblock unlock unpin unstar unflag unwatch unfollow unfriend unlike unlink
    unhide unarchive unassign upvote downvote subscribe dismiss duplicate clone rename reopen
    promote demote assign impersonate masquerade regenerate rebuild reindex restart reboot shutdown
    resend retry refund redeem withdraw mark markread markallread markpatrolled addtocart
    unenrol unenroll unregister loginas switchrole switchuser moveto rebase
    hinzufügen genehmigen freigeben freischalten ablehnen aktivieren zurücksetzen stornieren leeren
    wiederherstellen veröffentlichen sperren kündigen abbestellen archivieren
    ajouter approuver valider refuser activer annuler restaurer réinitialiser publier vider archiver
    añadir agregar aprobar rechazar activar cancelar restaurar restablecer publicar vaciar archivar
    adicionar aprovar ativar desativar aggiungi approva attiva disattiva annulla ripristina svuota
    toevoegen goedkeuren activeren deactiveren annuleren dodaj zatwierdź anuluj przywróć
    добавить одобрить отклонить активировать деактивировать отключить отменить восстановить
    очистить откатить опубликовать заблокировать отписаться
    återställ gendan gjenopprett palauta obnovit herstellen відновити 还原 還原 استرجاع
    承認 有効化 無効化 復元 取り消し 批准 启用 禁用 停用 恢复 撤销 清空 승인 비활성화 복원
""")
#: Orders that are as often nouns, or the names of pages: /archive/2019, /watch?v=7, /run/12.
NOUNS = _set("""
    archive block pin star flag watch favorite favourite bookmark copy set update upgrade install
    start stop resume run invite spam switch grant claim ship make build
""")
#: Those, and other words that are orders only when they are said of one thing: /like/7.
AMBIGUOUS = NOUNS | _set("""
    lock close hide follow like vote move merge save send submit confirm complete done finish
    resolve pause execute sync buy pay join leave mute drop rm protect apply create insert
    enrol enroll cron
""")
#: Ways to say "log out" that are one word, or one when their spaces are gone.
LEAVING = _set("""
    endsession logout logoff signout signoff userlogout abmelden ausloggen déconnexion sedéconnecter
    déconnecter cerrarsesión desconectar salir sair terminarsessão encerrarsessão esci disconnetti
    uitloggen afmelden loggaut loggut logud kirjauduulos wyloguj wylogujsię odhlásit odhlásitse
    kijelentkezés deconectare çıkış çıkışyap keluar đăngxuất αποσύνδεση выйти выход вийти изход
    logaf odhlášení odjava одјава излизане atsijungti iziet atslēgties logivälja oturumukapat
    logkeluar thoát लॉगआउट প্রস্থান вихід deconecteazăte închidesesiunea finalitzarsessió
    התנתק יציאה خروج تسجيلالخروج ログアウト サインアウト 退出 退出登录 注销 登出 로그아웃 ออกจากระบบ
""")
#: What software acts on, and the small words of an order: "Delete this post for ever".
OBJECTS = _set("""
    account address all article attachment basket cache cart category comment confirm contact
    data draft entry event file folder friend group history image invoice item job key link list
    log member message node note notification order page password photo plugin post product profile
    project read record row selected session subscription tag task thread ticket token topic
    bookmark favorite favourite role table unread user wishlist self privilege id do action ajax
    submit yes a an as ever everything for forever from it me my now permanently the this to
""")
#: Where a site keeps what is the user's own. An order there needs no id: /cart/clear.html.
OWN = _set("account basket cache cart my profile settings user")
#: What a visitor chooses for all the pages that follow.
SETTINGS = _set("""
    lang language locale currency sprache währung waehrung langue devise idioma moneda moeda lingua
    valuta taal jezyk waluta
""")

#: Parameters that say what a script is to do, and the values with which it only shows something.
COMMANDS = _set("action act do op cmd command task operation aktion accion acao azione akcja actie")
SHOWING = _set("""
    view show display read list index browse get fetch open print preview download dl export raw
    render search find query filter sort compare diff history log info detail help about home main
    default recent latest next prev page article post topic thread forum board category tag product
    item profile user member account media file image photo gallery feed rss atom sitemap calendar
    archive backlink login faq contact overview summary report content story blog doc and or
    anzeigen ansehen zeigen liste suche voir afficher lire ver mostrar listar buscar vedi
""")
#: Parameters whose values are what a page is about, or where the visitor came from.
SUBJECTS = _set("""
    q s query search keyword keywords term word title id slug name tag topic category label author
    sort order orderby highlight from ref source medium campaign content next return returnto
    redirect referer referrer target
""")
#: Parameters that may hold a command, and as well anything else.
MODES = _set("a mode method fn func function event what how")
#: Parameters that choose a part of a list, unless an id says what is to be given that value.
FILTERS = _set("status state filter tab view folder type")
#: Parameters that hold a long random value for a reason other than to authorise an order.
OPAQUE = _set("""
    id ids uuid guid oid uid pid doc document item product sku ref slug name file path url page
    paging pagination next prev previous cursor continue continuation after before since until start
    from to offset marker scroll skip skiptoken pagetoken nexttoken last v ver version rev revision
    commit ci checkin changeset sha h hb hp hpb tree blob etag checksum digest chash cache cb sid
    session sessid sessionid phpsessid jsessionid utm fbclid gclid msclkid q query search filter
""")
#: Parameters of an address that is signed, so that it can be fetched for a limited time.
SIGNING = _set("signature sig expires expiry exp se policy amz goog")
#: Folders that hold a manual.
MANUALS = _set("""
    doc docs documentation manual manuals man reference ref handbook guide guides help howto
    tutorial tutorials learn kb faq glossary dictionary commands statements functions methods sql
""")
#: Folders that a manual has. Any other may be a user's document: /docs/groceries/delete.
CHAPTERS = MANUALS | _set("api cli en latest stable current language syntax query queries")
#: Folders in which the next part of the path is a title or a name.
TITLED = _set("wiki blog articles news tag tags topics category author word define")
#: Folders and scripts that are an administration area.
ADMINISTRATION = _set("""
    admin wp-admin administrator administration administracion administrace adm admincp acp modcp
    backend backoffice manage controlpanel control-panel cpanel siteadmin site-admin phpmyadmin
    verwaltung
""")

VERBS = DESTROYING | CHANGING
ANY_VERB = VERBS | AMBIGUOUS
#: Verbs that are everyday words too, in English or another language: "Costa del Sol", "Mark".
EVERYDAY = _set("del trash wissen remover sil mark")
#: Verbs that are orders whatever they are said of, unlike "remove stains" or "clear glass".
PLAIN = VERBS - EVERYDAY - _set("remove add clear empty flush kick kill ban clone duplicate")


def order(said: list[str], verbs: frozenset[str] = ANY_VERB) -> str | None:
    """Return the verb, if `said` holds only `verbs` and what software acts on.

    >>> order(["delete", "this", "post"]), order(["remove", "stains"])
    ('delete', None)
    """
    rest = [unglue(word, verbs) for word in said if word in verbs or not is_object(word)]
    if rest and verbs.issuperset(rest):
        return min(rest, key=AMBIGUOUS.__contains__)
    return None


def is_object(word: str) -> bool:
    return word.isdigit() or word in OBJECTS or word.removesuffix("s") in OBJECTS


def unglue(word: str, verbs: frozenset[str]) -> str:
    """Return the verb in a word such as "deletecomment" or "userdel", or else the word."""
    if word not in verbs and len(word) < 24:
        for cut in range(3, len(word) - 2):
            for verb, rest in ((word[:cut], word[cut:]), (word[cut:], word[:cut])):
                if verb in verbs and verb not in AMBIGUOUS and is_object(rest):
                    return verb
    return word
